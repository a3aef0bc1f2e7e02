package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sezwho/internal/hookup"
	"sezwho/internal/testkit/scriptedmodel"
)

// mcpClient is an agent program's end of a session.
type mcpClient struct {
	*sdk.ClientSession
	t testing.TB
}

func mcpConnect(t testing.TB, transport sdk.Transport) mcpClient {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "some-editor", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return mcpClient{session, t}
}

func (r *repo) mcp(flags ...string) mcpClient {
	r.t.Helper()
	return mcpConnect(r.t, &sdk.CommandTransport{Command: r.command(r.program, append([]string{"mcp"}, flags...)...)})
}

// call has the exit code 1 for a tool's error.
func (c mcpClient) call(tool string, args object) result {
	c.t.Helper()
	reply, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		c.t.Fatalf("%s %v: %v", tool, args, err)
	}
	return result{t: c.t, args: []string{"mcp", tool, encode(args)}, code: map[bool]int{true: 1}[reply.IsError], stdout: reply.Content[0].(*sdk.TextContent).Text + "\n"}
}

func TestMCPHasTheAgentsCommandsAndJudgesAClaim(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	id, held := r.add("Make it 42", "--check", "./check.sh"), r.add("Later")
	r.sezwho("hold", held).exits(0)
	bo := r.mcp("--as", "bo")
	var names []string
	for tool := range bo.Tools(t.Context(), nil) {
		names = append(names, tool.Name)
	}
	sameList(t, "tools", slices.Sorted(slices.Values(names)), "ask", "claim", "dispute", "mail", "note", "prime", "ready", "review", "send", "show", "take")

	bo.call("ready", nil).exits(0).says(id + ": Make it 42").neverSays("Later")
	bo.call("claim", object{"id": id}).exits(1).says("call take")
	bo.call("take", object{"id": held}).exits(1).says("on hold").neverSays("--off")
	bo.call("show", object{"id": "zzzz"}).exits(1).says("call ready")
	bo.call("take", object{"id": id, "as": "ada"}).exits(1)
	bo.call("take", object{"id": id}).exits(0).says("./check.sh", "Owner: bo")
	bo.call("prime", nil).exits(0).says("You are bo", "You hold: "+id)

	other := r.mcp()
	for tool, args := range map[string]object{"take": {"id": id, "release": true}, "claim": {"id": id}, "ask": {"id": id, "text": "?"}, "dispute": {"id": id, "text": "!"}} {
		other.call(tool, args).exits(1).says("belongs to bo, and you are some-editor")
	}
	r.mcp("--as", "Operator").call("mail", nil).exits(1).says("cannot go by the name")

	bo.call("claim", object{"note": "It is done"}).exits(1).says("refused", "the answer is 0", "claim again")
	r.sh(shellFix)
	bo.call("claim", nil).exits(1).says("not committed: answer.txt")
	bo.call("note", object{"text": "Nearly"}).exits(0)
	r.commit("Fix")
	bo.call("claim", object{"files": []string{"answer.txt"}}).exits(0).says("is done, and verified")
	task := r.show(id).done().task()
	equal(t, "who wrote the note", fmt.Sprint(task.Notes[0].By.Role, " ", task.Notes[0].By.Name), "agent bo")
}

func TestMCPReviewsMailAndQuestions(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	id, other := r.add("Make it 42", "--check", "./check.sh", "--reviewer", "rae"), r.add("Pick a port")
	bo, rae := r.mcp("--as", "bo"), r.mcp("--as", "rae")
	bo.call("take", object{"id": id}).exits(0)
	r.sh(shellFix + "git commit -qam Fix")
	bo.call("claim", nil).exits(0).says("not done yet", "review of rae")
	bo.call("review", object{"id": id, "verdict": "pass"}).exits(1).says("your own work")
	rae.call("ready", nil).exits(0).says("Waiting for your review: " + id)
	rae.call("review", object{"id": id, "verdict": "maybe"}).exits(1).says("pass or fail")
	rae.call("review", object{"id": id, "verdict": "fail"}).exits(1).says("give a note")
	rae.call("review", object{"id": id, "verdict": "FAIL", "note": "Too round"}).exits(0)
	rae.call("send", object{"to": "bo", "text": "See this", "attachments": []object{{"name": "why.md", "text": "Prefer 41"}}}).exits(0)
	r.mcp("--as", "cy").call("take", object{"id": id}).exits(1).says("belongs to bo")

	rae.call("mail", nil).exits(0).says("No new mail")
	_, letter, _ := strings.Cut(bo.call("mail", nil).exits(0).says("Too round", "See this").stdout, "with the id ")
	letter, _, _ = strings.Cut(letter, ":")
	bo.call("mail", nil).says("No new mail")
	bo.call("mail", object{"again": true}).says("Too round")
	bo.call("mail", object{"id": letter}).exits(0).says("Prefer 41")
	rae.call("mail", object{"id": letter}).exits(1).neverSays("Prefer 41")

	bo.call("dispute", object{"id": id, "text": "It was asked for"}).exits(0)
	r.show(id).is("waiting disputed")
	bo.call("ask", object{"id": other, "text": "Which one?"}).exits(0)
	rae.call("ask", object{"id": other, "text": "Why?"}).exits(1).says("not answered yet")
	r.sezwho("answer", other, "8080").exits(0)
	bo.call("show", object{"id": other}).says("Which one?", "8080")
}

func TestMCPKeepsWhatIsNotForAnAgent(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	hidden := r.outside("sealed", files{"secret.sh": "#!/bin/sh\necho the hidden expectation; exit 1\n"})
	id := r.add("Make it 42", "--check", "./secret.sh", "--hidden", hidden)
	r.apply(twoPhases)
	r.talk("s").say("The answer is wrong. " + strings.Repeat("It has been wrong for a long while now. ", 8) + "It should be forty-two.")
	ask := r.listed("list", "--kind", "ask")[0]
	r.tick()

	bo := r.mcp("--as", "bo")
	unseen := []string{"hidden expectation", "sealed", "Say two", "forty-two", "a.txt` fails"}
	said := bo.call("take", object{"id": id}).exits(0).stdout + bo.call("claim", nil).exits(1).says("withheld").stdout
	for _, name := range []string{id, "A", "C", ask} {
		lacks(t, bo.call("show", object{"id": name}).stdout, unseen...)
	}
	said += bo.call("prime", nil).stdout + bo.call("ready", nil).says("A: Say one").stdout + bo.call("mail", nil).stdout
	lacks(t, said, unseen...)
	r.mcp("--as", "claude").call("show", object{"id": ask}).says("forty-two")
}

func TestMCPJudgesTheWorktreeThatIsNamedAndNoOtherFolder(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	id, bo := r.add("Make it 42", "--check", "./check.sh"), r.mcp("--as", "bo")
	r.sh("git worktree add -q ../tree; git clone -q . ../clone; ln -s ../clone link; echo link >> .git/info/exclude; git worktree add -q ../gone; rm -r ../gone; git init -q ../gone")
	tree := filepath.Join(r.root, "tree")
	for _, path := range []string{"../tree", r.root, r.root + "/clone", r.dir + "/link", tree + "/../clone", r.root + "/gone"} {
		bo.call("take", object{"id": id, "worktree": path}).exits(1).says("one of this project's", tree)
	}
	bo.call("take", object{"id": id, "worktree": tree + "/"}).exits(0)
	r.in(tree).sh(shellFix + "git commit -qam Fix")
	bo.call("claim", nil).exits(1).says("the answer is 0")
	bo.call("claim", object{"worktree": tree}).exits(0)
	equal(t, "the work", string(r.show(id).done().task().Work.Commit), r.sh("git rev-parse tree"))
}

func TestMCPInsideARunGoesToItsSeat(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	other := r.add("Another's secret")
	script := `coproc sezwho mcp --as operator
		rpc() { echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"$1\",\"params\":$2}" >&${COPROC[1]}; read -r reply <&${COPROC[0]}; echo "$reply" > "$OUT/$3"; }
		tool() { rpc tools/call "{\"name\":\"$1\",\"arguments\":$2}" "$3"; }
		rpc initialize '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}' hello
		tool show '{"id":"` + other + `"}' other; tool note '{"id":"` + other + `","text":"Hm"}' note; tool ready {} ready; tool prime {} prime
		tool review "{\"id\":\"$SEZWHO_TASK\",\"verdict\":\"pass\"}" review
		tool claim {} early; ` + shellFix + `tool claim '{"files":["answer.txt"]}' late`
	run := r.do("bash -c "+quote(script), "./check.sh").done().lastRun()
	sameList(t, "claimed", run.Claimed, "answer.txt")
	for name, want := range map[string]string{"other": "alone", "note": "alone", "review": "nobody reviews their own", "early": "the answer is 0"} {
		contains(t, r.sign(name), want, `"isError":true`)
	}
	contains(t, r.sign("prime"), "The task")
	contains(t, r.sign("late"), "files as you leave them")
	lacks(t, r.sign("other")+r.sign("ready"), "secret")
}

func TestMCPIsRegisteredBesideTheUsersServersAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	theirs := files{
		".claude.json": "\xef\xbb\xbf{\r\n\t\"mcpServers\": {\"db\": {\"command\": \"db\"}},\r\n\t\"projects\": { }\r\n}",
		geminiConfig:   "{\n  // mine\n  \"mcpServers\": {}\n}\n",
		codexTrust:     "[mcp_servers.db]\ncommand = 'db' # mine\n",
	}
	for _, scope := range []string{"--user=false", "--user"} {
		for _, settings := range []files{nil, theirs} {
			r := withoutAgents(t, shellProject)
			writeFiles(t, r.home, settings)
			install := slices.Concat([]string{"hooks", "install", scope}, hookup.Agents())
			before := r.allFiles()
			r.sezwho(install...).exits(0).neverSays("MCP tools")
			r.sezwho(append(install, "--mcp")...).exits(0).says("MCP tools are registered").neverSays("WARNING")
			equal(t, "files with a server", r.sh(`grep -rlE 'mcp --as|"mcp":true' . ~ | grep -c .`), "4")
			equal(t, "what git sees", r.sh("git status --porcelain"), "")
			installed := r.allFiles()
			r.sezwho(install...).exits(0).neverSays("installed in")
			equal(t, "after a repair", r.allFiles(), installed)
			r.sh(`printf '\n[mcp_servers.sezwho.tools.claim]\napproval_mode = "approve"\n' >> "$(grep -rl 'mcp --as codex' . ~)"`)
			r.sezwho("hooks", "uninstall", scope).exits(0)
			equal(t, "after uninstall "+scope, r.allFiles(), before)
		}
	}
	r := withoutAgents(t, shellProject)
	writeFiles(t, r.home, files{".claude.json": `{"mcpServers": {"sezwho": {"command": "mine"}}}`, geminiConfig: `{"mcpServers": []}`})
	before := r.allFiles()
	r.sezwho("hooks", "install", "claude", "gemini", "--user", "--mcp").exits(1).says("server of your own", `"mcpServers" is not an object`)
	r.sezwho("hooks", "uninstall", "--user").exits(0)
	equal(t, "after refusals", r.allFiles(), before)
}

func TestRealAgentsTakeAndClaimThroughMCP(t *testing.T) {
	t.Parallel()
	forRealAgents(t, hookup.Agents(), func(t *testing.T, name string) {
		prefix := map[string]string{"claude": "mcp__sezwho__", "codex": "mcp__sezwho.", "gemini": "mcp_sezwho_", "opencode": "sezwho_"}[name]
		r, server := withRealAgent(t, name, scriptedmodel.Tool(prefix+"take", `{"id":"A"}`), scriptedmodel.Tool(prefix+"claim", `{}`),
			scriptedmodel.Shell(shellFix+"git -c user.name=A -c user.email=a@example.com commit -qam Fix"),
			scriptedmodel.Tool(prefix+"claim", `{"files":["answer.txt"]}`), scriptedmodel.Say("Done."))
		r.apply("tasks: [{key: A, text: Make it 42, checks: ./check.sh}]")
		r.sezwho("hooks", "install", name, "--mcp").exits(0).neverSays("WARNING")
		r.asAgent().sh(map[string]string{
			"claude":   "claude -p --permission-mode dontAsk --allowedTools Bash,mcp__sezwho",
			"codex":    "codex exec --dangerously-bypass-approvals-and-sandbox -",
			"gemini":   "gemini --approval-mode yolo",
			"opencode": "opencode run",
		}[name] + " <<< 'Go on'")
		requests := server.Requests()
		contains(t, requests[2].Body, "It is yours until", "the answer is 0")
		contains(t, requests[4].Body, "is done, and verified")
		equal(t, "the owner", *r.show("A").done().task().Owner, name)
		r.sezwho("hooks", "uninstall").exits(0)
		equal(t, "settings that still have the server", r.sh(`grep -ls 'mcp --as' ~/.claude.json .codex/* .gemini/* || true`), "")
	})
}
