package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// phone is the operator, behind a proxy.
func (s *apiServer) phone() apiCaller {
	return s.bearing(s.apiToken("ada", "operator")).with("X-Forwarded-For", "192.0.2.1")
}

func TestOnAPhoneALogIsReadWithItsPrivateWordsMasked(t *testing.T) {
	t.Parallel()
	r := wakeRepo(t, "", "", "inboxes: {in: {source: folder, path: ../drop}}")
	r.outside("drop", files{".keep": ""})
	runOf := func(id string) string {
		r.sezwho("queue", id).exits(0)
		return "/runs/" + string(r.sezwho("run", id, "--json", "--attempts", "1", "--agent-cmd", "cat; echo Busy now for Zebedee; touch work").lastRun().ID)
	}
	r.talk("one").say("Please rename the parser, " + strings.Repeat("since it matters a lot and ", 20) + "upsets my landlord Zebedee")
	r.talk("two").say("Please sort the imports")
	ask := r.titled("rename the parser")
	long, short := runOf(ask), runOf(r.titled("sort the imports"))
	wake := "/runs/" + string(r.wakeWith("echo Looking", 0).ID)
	s := r.apiServe()
	phone, viewer := s.phone(), s.as("viewer")

	for _, path := range []string{long, long + "/logs/agent.log"} {
		phone.get(path).exits(200).says("Busy now", "rename the parser", "and [private]", "stays on the machine that captured it").neverSays("Zebedee")
	}
	phone.get(long + "/logs/agent.log?part=1").says("Busy now").neverSays("Zebedee")
	phone.get("/api/v1" + long + "/log").exits(403)
	viewer.get(long).exits(200).says("stays on the machine that captured it").neverSays("Your task")
	for _, path := range []string{"/review", "/tasks/" + ask} {
		phone.get(path).says("This is an excerpt", "sezwho show "+ask, "/accept").neverSays("Zebedee")
	}
	s.as("operator").get("/tasks/" + ask).says("Zebedee").neverSays("This is an excerpt")

	// Nothing is withheld where nothing is private.
	viewer.get("/api/v1" + short + "/log").exits(200).says("Busy now")
	phone.get(wake + "/logs/agent.log").exits(200).says("Looking")
	r.sh("echo Hello > ../drop/a.txt; sezwho inbox poll")
	phone.get(wake + "/logs/agent.log").exits(403)
	r.sezwho("forget", ask).exits(0)
	phone.get(long + "/logs/agent.log").exits(403)
}

func TestAMessageThatIsRelayedToARunStaysPrivate(t *testing.T) {
	r, service := inboxService(t, "telegram", "")
	doing := r.startDo(`echo $SEZWHO_RUN > "$OUT/run"; `+pause("paused")+"sezwho mail; echo Heard", "")
	r.awaitSign("paused")
	service.Say(inboxOwner, strings.Repeat("keep it short and ", 30)+"spare Zebedee", nil)
	r.inboxNew(1)
	r.resume("paused")
	doing.wait()
	s, run := r.apiServe(), "runs/"+r.sign("run")
	s.as("operator").get(run + "/log").says("Zebedee")
	viewer := s.as("viewer")
	viewer.get(run + "/log").exits(403)
	viewer.get("/" + run + "/logs/agent.log").exits(403)
	s.phone().get("/" + run + "/logs/agent.log").says("Heard").neverSays("Zebedee")
}

func TestHiddenTestsAreTheOperatorsAnywhereAndNobodyElses(t *testing.T) {
	t.Parallel()
	r := withProfiles(t, map[string]string{"tess": secretTest + "cat tests/answer.sh", "bo": "echo Working; touch more"})
	task := r.doTestsBy("--attempts", "1").is("waiting exhausted").task()
	s, tests, work := r.apiServe(), "/runs/"+string(task.Runs[0].ID), "/runs/"+string(task.Runs[1].ID)
	phone, others := s.phone(), []apiCaller{s.as("viewer"), s.as("reviewer")}
	for _, path := range []string{"/review", "/tasks/" + string(task.ID), work, tests, tests + "/logs/agent.log",
		"/api/v1" + tests + "/log", "/api/v1" + work + "/log?part=checks"} {
		phone.get(path).exits(200).says("secret test")
		for _, other := range others {
			other.get(path).neverSays("secret test")
		}
	}
	others[0].get(work).exits(200).says("Working", "only the operator sees it")
	others[0].get("/review").says("only the operator sees it")
}

func TestThePageTellsOnlyOfWhatWasDone(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	first := r.do(shellFix, "./check.sh").done().id()
	second := r.do("touch more", "./check.sh && test -e more").done().id()
	page := pageServe(r)("operator")
	contains(t, page.press(first, "reject"), "Rejected, which reopened 1 other task")
	lacks(t, page.get("/review?did=accepted&task="+second), "Accepted:")
}

func TestWorkThatWaitsIsNeitherGreenNorListedTwice(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	id := r.add("Unproved")
	r.sezwho("queue", id).exits(0)
	run := "/runs/" + string(r.sezwho("run", id, "--json", "--agent-cmd", "touch work").is("waiting no_proof").lastRun().ID)
	failing := r.do("touch other", "./check.sh").is("waiting exhausted").id()
	r.sezwho("tick", "--no-agents")
	r.sezwho("alarms").says("waits for you")
	page := pageServe(r)("operator")
	for _, path := range []string{run, "/runs", "/tasks/" + id} {
		contains(t, page.get(path), "No proof")
		lacks(t, page.get(path), `class="badge good"`, "Judged: pass")
	}
	contains(t, page.get("/"), "2 tasks wait for review")
	lacks(t, page.get("/"), "waits for you")
	lacks(t, page.get("/tasks/"+failing), "The observer", `"primary">Accept`)
}

func TestTheAPIsChecksRunFromTheTopWhereverServeWasStarted(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject.with(files{"web/package.json": "{}"}))
	task := r.in("web").apiServe().as("operator").post("tasks", `{"text": "A task", "checks": ["make test"]}`).exits(200).task()
	equal(t, "the check's folder", task.Checks[0].Dir, "")
}

func TestHealthFailsWhileARealRoundHangs(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	plan := fmt.Sprintf("tasks:\n  - {key: A, text: Planned, checks: [%q]}\n", "export OUT="+quote(r.out)+"; "+pause("round")+"false")
	d := r.dial("2030-01-05T07:00:00Z")
	d.sezwho("apply", filepath.Join(r.outside("plans", files{"plan.yaml": plan}), "plan.yaml")).exits(0)
	s := d.apiServe()
	r.awaitSign("round")
	viewer := s.as("viewer")
	s.stranger().get("/healthz").exits(200)
	d.turn(6*time.Hour, 0)
	viewer.get("/healthz").exits(503).says("in one round since")
	viewer.get("/").says("The observer is late")
	r.resume("round")
	until(t, "it is healthy again", func() bool { return s.stranger().get("/healthz").code == 200 })
}

func TestInChromiumAnotherProjectsLogIsFollowedThroughADeadConnection(t *testing.T) {
	t.Parallel()
	need(t, "node", "chromium", "playwright-core")
	r := newRepo(t, shellProject)
	second := r.in(r.outside("second", shellProject))
	second.sh("git init -q")
	second.commit("Start")
	doing := second.startDo("echo First words; "+pause("paused")+"echo Last words", "")
	r.awaitSign("paused")
	out, err := pageBrowse(r, "follow.cjs", r.apiServe("--all").link().Local, filepath.Join(r.out, "paused.go"))
	r.resume("paused")
	if doing.wait(); err != nil {
		t.Fatalf("in the browser: %v\n%s", err, out)
	}
}

// pageBrowse runs a script of testdata, whose arguments are a sign-in link, Chromium's path and any more.
func pageBrowse(r *repo, name, link string, more ...string) ([]byte, error) {
	chromium, _ := exec.LookPath("chromium")
	playwright, _ := exec.LookPath("playwright-core")
	script, _ := filepath.Abs(filepath.Join("testdata", name))
	// Chromium's sockets are in TMPDIR, and their paths must be short.
	browser := r.in(".", "NODE_PATH="+filepath.Dir(filepath.Dir(playwright)), "TMPDIR="+os.TempDir(), "SEZWHO_TEST_SHOTS="+os.Getenv("SEZWHO_TEST_SHOTS"))
	return browser.command("node", append([]string{script, link, chromium}, more...)...).CombinedOutput()
}
