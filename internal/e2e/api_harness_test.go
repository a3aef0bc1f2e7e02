package e2e

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"sezwho/internal/access"
	"sezwho/internal/desk"
)

// apiServer is a running serve.
type apiServer struct {
	*repo
	process *running
	origin  string
}

type apiLink struct {
	ID, URL string
	Local   string `json:"local_url"`
}

func (l apiLink) secret() string { return l.URL[strings.Index(l.URL, "#")+1:] }

func (r *repo) apiServe(flags ...string) *apiServer {
	r.t.Helper()
	return r.apiServeWith(append([]string{"--no-agents", "--listen", "127.0.0.1:0"}, flags...)...)
}

func (r *repo) apiServeWith(flags ...string) *apiServer {
	r.t.Helper()
	s := &apiServer{repo: r, process: r.start(append([]string{"serve"}, flags...)...)}
	r.t.Cleanup(func() { s.end() })
	var link result
	until(r.t, "serve listens", func() bool { link = r.sezwho("token", "link", "--json"); return link.code == 0 })
	s.origin, _, _ = strings.Cut(decode[apiLink](link).Local, "/sign-in")
	return s
}

func (s *apiServer) end() result {
	_ = s.process.Process.Signal(syscall.SIGTERM)
	return s.process.wait()
}

func (s *apiServer) link() apiLink {
	s.t.Helper()
	return decode[apiLink](s.sezwho("token", "link", "--json").exits(0))
}

func (r *repo) apiToken(name, role string, flags ...string) string {
	r.t.Helper()
	return decode[access.Issued](r.sezwho(append([]string{"token", "add", name, "--role", role, "--json"}, flags...)...).exits(0)).Secret
}

// apiCaller sends requests with some headers.
type apiCaller struct {
	*apiServer
	headers []string
}

func (s *apiServer) stranger() apiCaller { return apiCaller{s, nil} }

func (s *apiServer) bearing(token string) apiCaller {
	return s.stranger().with("Authorization", "Bearer "+token)
}

func (s *apiServer) as(role string) apiCaller { return s.bearing(s.apiToken("the-"+role, role)) }

func (c apiCaller) with(headers ...string) apiCaller {
	return apiCaller{c.apiServer, slices.Concat(c.headers, headers)}
}

// open follows no redirect. A path that does not start with a slash is under /api/v1.
func (c apiCaller) open(method, path, body string) *http.Response {
	c.t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = "/api/v1/" + path
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.origin+path, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	for pair := range slices.Chunk(c.headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// apiReply has a response's status as its code, and its body as stdout.
type apiReply struct {
	result
	header http.Header
}

func (c apiCaller) send(method, path, body string) apiReply {
	c.t.Helper()
	response := c.open(method, path, body)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	return apiReply{result{t: c.t, args: []string{method, path, body[:min(len(body), 200)]}, code: response.StatusCode, stdout: string(text)}, response.Header}
}

func (c apiCaller) get(path string) apiReply { c.t.Helper(); return c.send(http.MethodGet, path, "") }

func (c apiCaller) post(path, body string) apiReply {
	c.t.Helper()
	return c.send(http.MethodPost, path, body)
}

func (c apiCaller) form(path string, fields url.Values) apiReply {
	c.t.Helper()
	return c.with("Content-Type", "application/x-www-form-urlencoded").post(path, fields.Encode())
}

// signedIn is the same caller with the cookie that a link or a token buys.
func (c apiCaller) signedIn(secret string) apiCaller {
	c.t.Helper()
	reply := c.form("/sign-in", url.Values{"token": {secret}})
	reply.exits(http.StatusSeeOther)
	cookie, _, _ := strings.Cut(reply.header.Get("Set-Cookie"), ";")
	return c.with("Cookie", cookie)
}

type apiPage struct {
	Items []desk.TaskView
	Next  *string `json:"next_cursor"`
}

// titles follows a list's cursor to its end.
func (c apiCaller) titles(query string) (titles []string) {
	c.t.Helper()
	for cursor := ""; ; {
		page := decode[apiPage](c.get("tasks?" + query + cursor).exits(200))
		for _, task := range page.Items {
			titles = append(titles, task.Title)
		}
		if page.Next == nil {
			return titles
		}
		cursor = "&cursor=" + *page.Next
	}
}

type apiEvent struct {
	Position      int64
	Subject, Kind string
}

// events returns a function that waits for the stream's next event about a task, and is false at its end.
func (c apiCaller) events(query string) func() (apiEvent, bool) {
	c.t.Helper()
	response := c.open(http.MethodGet, "events"+query, "") //nolint:bodyclose // open has it closed.
	equal(c.t, "the stream's status", response.StatusCode, 200)
	lines := bufio.NewScanner(response.Body)
	return func() (e apiEvent, open bool) {
		for id := ""; lines.Scan(); id = lines.Text() {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok && json.Unmarshal([]byte(data), &e) == nil && strings.HasPrefix(e.Subject, "task/") {
				equal(c.t, "the event's id", id, fmt.Sprint("id: ", e.Position))
				return e, true
			}
		}
		return e, false
	}
}
