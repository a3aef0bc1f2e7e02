package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpBearer sends a token with every request.
type mcpBearer string

func (token mcpBearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestMCPOverHTTPIsWhatItsTokenMakesIt(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	id := r.add("Make it 42", "--check", "./check.sh", "--reviewer", "rae")
	r.talk("s").say("The answer is wrong. " + strings.Repeat("It has been wrong for a long while now. ", 8) + "It should be forty-two.")
	ask := r.listed("list", "--kind", "ask")[0]
	r.sh("git worktree add -q ../tree")
	tree := filepath.Join(r.root, "tree")
	server, _ := r.startProgram("sezwho serve --listen 127.0.0.1:0", false)
	address := server.await(`(http://127\.0\.0\.1:\d+)\s`, 1) + "/mcp"
	door := func(name, role string) sdk.Transport {
		token := strings.TrimSpace(r.sezwho("token", "add", name, "--role", role).exits(0).stdout)
		return &sdk.StreamableClientTransport{Endpoint: address, HTTPClient: &http.Client{Transport: mcpBearer(token)}}
	}
	for _, role := range []string{"viewer", "operator"} {
		_, err := sdk.NewClient(&sdk.Implementation{Name: "x"}, nil).Connect(t.Context(), door("a-"+role, role), nil)
		contains(t, fmt.Sprint(err), "Forbidden")
	}
	bo, rae, claude := mcpConnect(t, door("bo", "reviewer")), mcpConnect(t, door("rae", "reviewer")), mcpConnect(t, door("claude", "agent"))
	claude.call("show", object{"id": ask}).exits(0).says("The answer is wrong").neverSays("forty-two")

	bo.call("take", object{"id": id}).exits(1).says("give worktree", tree)
	bo.call("take", object{"id": id, "worktree": tree}).exits(0).says("Owner: bo")
	r.in(tree).sh(shellFix + "git commit -qam Fix")
	var visits atomic.Int32
	internal := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer internal.Close()
	bo.call("claim", object{"worktree": tree, "evidence": []string{"URL:" + internal.URL}}).exits(1).says("claim without")
	equal(t, "requests on a token's word", visits.Load(), 0)
	bo.call("claim", object{"worktree": tree}).exits(0).says("review of rae")

	pass := object{"id": id, "verdict": "pass"}
	claude.call("review", pass).exits(1).says("only a reviewer's token")
	bo.call("review", pass).exits(1).says("your own work")
	rae.call("review", pass).exits(0)
	equal(t, "the reviewer", r.show(id).done().task().Reviews[0].By, "rae")
	r.sezwho("token", "revoke", "rae").exits(0)
	if _, err := rae.CallTool(t.Context(), &sdk.CallToolParams{Name: "ready"}); err == nil {
		t.Error("a session outlived its token")
	}
}
