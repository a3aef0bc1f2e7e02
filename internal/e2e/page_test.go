package e2e

import (
	"bufio"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// pageWatchesDemo plays demo team before Chromium, which then does its morning review and presses STOP.
func pageWatchesDemo(r *repo) result {
	r.t.Helper()
	said := filepath.Join(r.root, "said")
	demo := &running{Cmd: r.command("sh", "-c", `exec "$0" demo team --json --keep --page 2>"$1"`, r.program, said), t: r.t}
	demo.Stdout = &demo.stdout
	if err := demo.Start(); err != nil {
		r.t.Fatal(err)
	}
	var link []byte
	until(r.t, "the demo offers its page", func() bool {
		text, _ := os.ReadFile(said)
		link = regexp.MustCompile(`http://\S+\n`).Find(text)
		return link != nil
	})
	out, err := pageBrowse(r, "page.cjs", strings.TrimSpace(string(link)))
	_ = demo.Process.Signal(os.Interrupt)
	res := demo.wait()
	if res.stderr = r.sh("cat " + quote(said)); err != nil {
		r.t.Fatalf("in the browser: %v\n%s\n%s", err, out, res.stderr)
	}
	return res
}

// pageReader asks a serve for pages, with one role's token.
type pageReader struct {
	t             testing.TB
	origin, token string
}

// pageServe starts serve, and returns how to get a reader of each role.
func pageServe(r *repo) func(role string) pageReader {
	r.t.Helper()
	server := r.start("serve", "--listen", "0", "--no-agents")
	r.t.Cleanup(func() { _ = server.Process.Signal(syscall.SIGTERM); server.wait() })
	var link result
	until(r.t, "serve listens", func() bool { link = r.sezwho("token", "link", "--json"); return link.code == 0 })
	origin, _, _ := strings.Cut(decode[struct{ URL string }](link).URL, "/sign-in")
	return func(role string) pageReader {
		return pageReader{r.t, origin, decode[struct{ Token string }](r.sezwho("token", "add", "the-"+role, "--role", role, "--json").exits(0)).Token}
	}
}

func (p pageReader) open(method, path string, form url.Values) *http.Response {
	p.t.Helper()
	request, _ := http.NewRequestWithContext(p.t.Context(), method, p.origin+path, strings.NewReader(form.Encode()))
	request.Header = http.Header{"Authorization": {"Bearer " + p.token}, "Accept": {"text/html"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Fatal(err)
	}
	return response
}

func (p pageReader) ask(method, path string, form url.Values, status int) string {
	p.t.Helper()
	response := p.open(method, path, form)
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != status {
		p.t.Fatalf("%s %s gave %d, want %d:\n%s", method, path, response.StatusCode, status, body)
	}
	return string(body)
}

func (p pageReader) get(path string) string {
	p.t.Helper()
	return p.ask(http.MethodGet, path, nil, http.StatusOK)
}

// press sends a form of the task's page as it is now, with pairs of fields.
func (p pageReader) press(id, verb string, fields ...string) string {
	p.t.Helper()
	page := p.get("/tasks/" + id)
	contains(p.t, page, `action="/tasks/`+id+"/"+verb)
	form := url.Values{"seen": {pageFind(page, `name="seen" value="(\w+)"`)}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return p.ask(http.MethodPost, "/tasks/"+id+"/"+verb, form, http.StatusOK)
}

func pageFind(page, pattern string) string {
	if found := regexp.MustCompile(pattern).FindStringSubmatch(page); found != nil {
		return html.UnescapeString(found[1])
	}
	return ""
}

func TestOnThePageMarkupAndEscapesStayText(t *testing.T) {
	t.Parallel()
	hostile := func(where string) string { return `<x-` + where + ` href="/">` + "\x1b[2J\u202e" }
	r := newRepo(t, files{"check.sh": "#!/bin/sh\nprintf '%s\\n' " + quote(hostile("check")) + "; exit 1\n"})
	name := strings.ReplaceAll(hostile("file"), "/", "")
	res := r.sezwho("do", hostile("title"), "--json", "--attempts", "1", "--check", "./check.sh", "--agent-cmd",
		fmt.Sprintf("echo %s > %s; echo '# more' >> check.sh; echo %s", quote(hostile("diff")), quote(name), quote(hostile("log")))).is("waiting exhausted")
	id, run, page := res.id(), string(res.lastRun().ID), pageServe(r)("operator")
	r.sezwho("status", "--html", "../status.html")
	for path, places := range map[string][]string{"": {"title"}, "/": {"title"}, "/tasks": {"title"}, "/runs": {"title"}, "/tasks/" + id: {"title", "file", "check", "log"},
		"/review": {"title", "file", "diff", "check"}, "/runs/" + run: {"file", "check", "log"}, "/runs/" + run + "/diff": {"file", "diff"},
		"/runs/" + run + "/logs/agent.log?part=1": {"log"}, "/tasks?q=" + url.QueryEscape(hostile("search")): {"search"}} {
		text := r.sh("cat ../status.html")
		if path != "" {
			text = page.get(path)
		}
		lacks(t, text, "<x-", "\x1b", "\u202e")
		for _, place := range places {
			if pageFind(text, `(&lt;x-`+place+` href=&#34;/?&#34;&gt;)`) == "" {
				t.Errorf("%q does not show the %s:\n%s", path, place, text)
			}
		}
	}
	review := page.get("/review")
	contains(t, review, `&gt;\x1b[2J\u202e`, "used up its attempts")
	equal(t, "the first file of the diff", pageFind(review, `class="card diff" open><summary><code class="grow">(.*?)</code><span class="badge warn">Protected`), "check.sh")

	saved := r.sh("cat ../status.html")
	contains(t, saved, "<style>", "1 task waits for review")
	equal(t, "what the file loads or links to", pageFind(saved, `((src|href|action)="[^#d][^"]*"|url\(|@import)`), "")
	r.sezwho("status", "--html", "no/such/folder/status.html").exits(2).says("a folder that you can write to")
}

func TestThePagesFormsWorkWithoutScript(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	as := pageServe(r)
	page, viewer := as("operator"), as("viewer")
	contains(t, page.get("/"), "No tasks on the board")
	live := viewer.open(http.MethodGet, "/live?page=push", nil)
	defer func() { _ = live.Body.Close() }()

	page.ask(http.MethodPost, "/add", url.Values{"text": {"Late"}, "due": {"soon"}}, http.StatusBadRequest)
	id := pageFind(page.ask(http.MethodPost, "/add", url.Values{"text": {"Find it\r\nQuickly"}, "checks": {"./check.sh\r\n\r\n"}, "due": {"8h"}}, http.StatusOK), `action="/tasks/(\w+)/`)
	task := r.show(id).task()
	equal(t, "the task", fmt.Sprint(task.Text, len(task.Checks), task.Queued), "Find it\nQuickly1 false")
	for lines := bufio.NewScanner(live.Body); !strings.Contains(lines.Text(), "Find it"); {
		if !lines.Scan() {
			t.Fatal("the open page was never sent the new task")
		}
	}
	contains(t, page.get("/"), "Due in 7 h")
	lacks(t, viewer.get("/tasks/"+id), `action="/tasks`, `action="/stop`)

	contains(t, page.press(id, "hold"), "Put on hold: Find it")
	page.press(id, "hold", "choice", "off")
	r.sezwho("ask", id, "Which answer?").exits(0)
	contains(t, page.get("/"), "Which answer?")
	page.press(id, "answer", "note", "The usual")
	contains(t, r.show(id).stdout, "The usual")

	// A form vouches only for the work that its page showed.
	r.sezwho("edit", id, "--check", "true").exits(0)
	r.sezwho("run", id, "--agent-cmd", "echo one > work").exits(5)
	seen := pageFind(page.get("/review"), `name="seen" value="(\w+)"`)
	page.press(id, "retry")
	equal(t, "queued by a retry", r.show(id).task().Queued, false)
	r.sezwho("run", id, "--agent-cmd", "echo two > work").exits(5)
	contains(t, page.ask(http.MethodPost, "/tasks/"+id+"/accept", url.Values{"seen": {seen}}, http.StatusConflict), "look at it again")
	page.press(id, "reject", "note", "No")
	page.press(id, "queue")
	equal(t, "queued", r.show(id).task().Queued, true)
	page.press(id, "cancel")
	r.show(id).is("cancelled")

	contains(t, page.ask(http.MethodPost, "/stop", url.Values{"note": {"Lunch"}}, http.StatusOK), "STOP is on: Lunch")
	r.do("true", "").exits(4)
	lacks(t, page.ask(http.MethodPost, "/resume", nil, http.StatusOK), "STOP is on")
}

func TestAReviewersPageHasTheTasksInReview(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	id := r.add("Find the answer", "--check", "./check.sh", "--reviewer", "the-reviewer")
	r.sezwho("take", id, "--as", "bob").exits(0)
	r.sh(shellFix + "git commit -qam Answer")
	r.sezwho("claim", id)
	as := pageServe(r)
	contains(t, as("operator").get("/"), "It waits for the-reviewer")
	reviewer := as("reviewer")
	review := reviewer.get("/review")
	contains(t, review, "Find the answer", "&#43;42")
	lacks(t, review, "/accept")
	reviewer.press(id, "review", "choice", "pass")
	r.show(id).is("done failed_before")
}

func TestOnlyTheOperatorsPageHasPrivateText(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	secret := "ghp_" + strings.Repeat("aB3", 12)
	leak := "echo ghp_" + "$(printf 'aB3%.0s' 1 2 3 4 5 6 7 8 9 10 11 12)"
	leaky := r.do(leak+" | tee leak", leak+"; false")
	hidden := r.do("touch work", "sh secret.sh", "--hidden", r.outside("hidden", files{"secret.sh": "echo the-hidden-answer; exit 1"}))
	r.talk("one").say("Please rename the parser. " + strings.Repeat("It matters a lot. ", 30) + "My landlord is Zebedee.")
	ask, as := r.titled("rename the parser"), pageServe(r)
	operator, viewer := as("operator"), as("viewer")
	run := "/runs/" + string(leaky.lastRun().ID)
	for path, private := range map[string]string{"/tasks/" + leaky.id(): secret, "/review": secret, run: secret, run + "/diff": secret, run + "/logs/agent.log?from=9": secret[12:],
		"/tasks/" + ask: "Zebedee", "/runs/" + string(hidden.lastRun().ID): "the-hidden-answer", "/tasks/" + hidden.id(): "the-hidden-answer"} {
		contains(t, operator.get(path), private)
		lacks(t, viewer.get(path), private)
	}
	for _, path := range []string{run + "/logs/brief.md", run + "/logs/agent.log?raw=1", pageFind(operator.get("/tasks/"+hidden.id()), `href="(/tasks/\w+/logs/[^"]+)"`)} {
		operator.get(path)
		viewer.ask(http.MethodGet, path, nil, http.StatusForbidden)
	}
	operator.ask(http.MethodGet, run+"/logs/check-x%2F..%2F..%2F..%2Fledger.db", nil, http.StatusNotFound)
}

func TestALogIsPagedWholeAndFollowed(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	page := pageServe(r)("operator")
	doing := r.startDo(`seq -f 'line-%g' 40000; printf half; echo $SEZWHO_RUN > "$OUT/run"; `+pause("paused")+`echo way`, "")
	r.awaitSign("paused")
	log := "/runs/" + r.sign("run") + "/logs/agent.log"
	until(t, "the log has it all", func() bool { return strings.Contains(page.get(log+"?raw=1"), "half") })
	for start, onward := range map[string]string{log + "?from=0": "Later", log: "Earlier"} {
		lines, pages := 0, 0
		for path := start; path != ""; pages++ {
			text := page.get(path)
			lines, path = lines+strings.Count(text, "line-"), pageFind(text, `href="([^"]+)">`+onward)
		}
		equal(t, "lines and pages by "+onward, fmt.Sprint(lines, pages), "40000 4")
	}
	follow := pageFind(page.get(log), `data-follow="([^"]+)"`)
	lacks(t, page.get(follow), "half")
	r.resume("paused")
	doing.wait()
	rest := page.get(follow)
	contains(t, rest, "halfway")
	lacks(t, rest, "line-", "data-follow")
}

func TestTheOverviewSaysWhenTheObserverIsLate(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	r.do(shellFix+"sezwho claim", "./check.sh").done()
	r.sezwho("tick").exits(0)
	saved := func(r *repo) string {
		r.sezwho("status", "--html", "../status.html")
		return r.sh("cat ../status.html")
	}
	fresh := saved(r)
	contains(t, fresh, `id="verified">1<`, `id="claimed">1<`, "verified went from 0 to 1", "<b>Unknown</b>", "1 run reported no cost")
	lacks(t, fresh, "The observer is late")
	contains(t, saved(r.later(3*time.Hour)), "The observer is late", "3 h ago")
}
