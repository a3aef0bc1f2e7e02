package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sezwho/internal/desk"
	"sezwho/internal/model"
)

// A check that is each task's own, and the work that passes it.
const (
	ownFile     = `test -f "$SEZWHO_TASK"`
	makeOwnFile = `touch "$SEZWHO_TASK"; `
)

// These print Claude Code's output for each way in which a run can end.
func claudeSucceeds(usd float64, turns int) string {
	return fmt.Sprintf(`echo '{"type":"result","subtype":"success","is_error":false,"terminal_reason":"completed","num_turns":%d,"total_cost_usd":%g,"result":"Done",`+
		`"usage":{"input_tokens":90,"output_tokens":10,"cache_read_input_tokens":0,"cache_creation_input_tokens":0}}'; exit; `, turns, usd)
}

func claudeFails(status int) string {
	return fmt.Sprintf(`echo '{"type":"result","subtype":"success","is_error":true,"terminal_reason":"api_error","api_error_status":%d,"num_turns":1,"total_cost_usd":0}'; exit 1; `, status)
}

func claudeHitsItsLimit(resets time.Time) string {
	return fmt.Sprintf(`echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d,"rateLimitType":"five_hour"}}'; `, resets.Unix()) + claudeFails(429)
}

// nthCall counts an agent's starts in $n, safely among parallel ones.
const nthCall = `n=1; until mkdir "$OUT/call$n" 2>/dev/null; do n=$((n+1)); done; `

func (r *repo) queue(tasks int, flags ...string) (ids []string) {
	r.t.Helper()
	for i := range tasks {
		ids = append(ids, r.add(append([]string{fmt.Sprint("Task ", i), "--check", ownFile}, flags...)...))
	}
	return ids
}

func (r *repo) runs() []desk.RunView {
	r.t.Helper()
	return decode[[]desk.RunView](r.sezwho("runs", "--json").exits(0))
}

func TestTwentyTasksOutlastAUsageLimitAndLoseNoAttempt(t *testing.T) {
	t.Parallel()
	resets := time.Now().Add(5 * time.Hour).Truncate(time.Second)
	r := racedRepo(t, files{"base": ""}).standIn("claude",
		nthCall+`if [ $n = 10 -o $n = 11 ]; then touch half; `+claudeHitsItsLimit(resets)+"fi; rm -f half; "+makeOwnFile+claudeSucceeds(0.1, 2))
	r.queue(20)
	// The clock jumps while others run, so their time limits must be long.
	r.sezwho("run", "--parallel", "3", "--attempts", "1", "--agent", "claude", "--timeout", "9h").exits(0).says("20 verified", "uses no attempt")
	limited := map[model.TaskID]bool{}
	for _, run := range r.runs() {
		equal(t, "attempt", run.Attempt, 1)
		if run.Outcome == model.Limit {
			equal(t, "cause", run.Cause, model.UsageLimit)
			limited[*run.Task] = true
		} else if limited[*run.Task] && run.StartedAt.Before(resets) {
			t.Errorf("run %s started at %s, before the reset", run.ID, run.StartedAt)
		}
	}
	equal(t, "runs", len(r.runs()), 22)
	equal(t, "files", len(strings.Fields(r.filesOn("sezwho/verified"))), 21)
}

func TestAUsageLimitMovesToTheFallback(t *testing.T) {
	t.Parallel()
	r := racedRepo(t, files{"sezwho.yaml": "agent: claude\nagents:\n  claude: {fallback: spare}\n  spare:\n    command: test -f half && touch $NAME$SEZWHO_TASK\n    env: {NAME: ./}\n"}).
		standIn("claude", "touch half; "+claudeHitsItsLimit(time.Now().Add(time.Hour)))
	r.queue(2)
	r.sezwho("run", "--attempts", "1").exits(0).says("spare stands in").neverSays("Waiting")
	var agents []string
	for _, run := range r.runs() {
		agents = append(agents, run.Agent)
	}
	sameList(t, "agents", agents, "claude", "spare", "spare")
}

func TestWorkCutShortIsNotDoneForStayingGreen(t *testing.T) {
	t.Parallel()
	r := racedRepo(t, files{"base": ""}).standIn("claude", nthCall+`touch part$n; if [ $n = 1 ]; then `+claudeFails(529)+"fi; "+claudeSucceeds(0, 1))
	res := r.sezwho("do", "Tidy", "--json", "--agent", "claude", "--attempts", "1", "--check", "true", "--keep-green").is("done keep_green")
	sameList(t, "changed", res.lastRun().Changed, "part1", "part2")
}

func TestAnOutageBacksOff(t *testing.T) {
	t.Parallel()
	r := racedRepo(t, files{"base": ""}).standIn("claude", nthCall+`if [ $n -le 5 ]; then `+claudeFails(500)+"fi; "+makeOwnFile+claudeSucceeds(0, 1))
	runs := r.sezwho("run", r.queue(1)[0], "--json", "--agent", "claude", "--attempts", "1").done().task().Runs
	equal(t, "runs", len(runs), 6)
	for i, run := range runs[:5] {
		equal(t, "cause", run.Cause, model.Outage)
		if wait, least := runs[i+1].StartedAt.Sub(*run.EndedAt), 5*time.Second<<i; wait < least {
			t.Errorf("wait %d was %s, want at least %s", i+1, wait, least)
		}
	}
}

func TestAProfileThatCannotWorkStopsOnlyItsOwnTasks(t *testing.T) {
	t.Parallel()
	r := racedRepo(t, files{"sezwho.yaml": "agents:\n  good: {command: touch $SEZWHO_TASK}\n  absent: {program: claude, path: /nowhere/claude}\n"}).
		standIn("claude", claudeFails(401))
	owed := append(r.queue(3, "--agent", "claude"), r.queue(2, "--agent", "absent")...)
	r.queue(2, "--agent", "good")
	res := r.sezwho("run").says("2 verified", "5 still open")
	equal(t, "messages about the login", strings.Count(res.stderr, "claude cannot work"), 1)
	equal(t, "messages about the program", strings.Count(res.stderr, "/nowhere/claude"), 1)
	equal(t, "exit code is not 0", res.code != 0, true)
	equal(t, "runs", len(r.runs()), 3)
	sameList(t, "ready", r.listed("ready"), owed...)
}

func TestParallelRunsRespectDependenciesAndPools(t *testing.T) {
	t.Parallel()
	// Two holders of one place would find the folder there already.
	exclusive := `mkdir "$OUT/gpu" || exit 1; ` + pause("$SEZWHO_TASK") + makeOwnFile + `rmdir "$OUT/gpu"`
	r := racedRepo(t, files{"sezwho.yaml": "attempts: 1\npools: {gpu: 1}\nagents:\n  local:\n    pool: gpu\n    command: >\n      " + exclusive +
		"\n  cloud:\n    command: >\n      " + pause("$SEZWHO_TASK") + makeOwnFile + "\n"})
	local, cloud := r.queue(2, "--agent", "local"), r.queue(2, "--agent", "cloud")
	last := r.add("Last", "--agent", "cloud", "--after", cloud[0], "--priority", "0", "--check", "test -f "+cloud[0]+" && "+ownFile)
	// The task that waits for the pool must leave its place to the others.
	term := r.onTerminal("run", "--parallel", "3")
	r.awaitSign(cloud[0])
	r.awaitSign(cloud[1])
	until(t, "one run has the pool and one waits", func() bool {
		return r.sign(local[0])+r.sign(local[1]) != "" && strings.Contains(term.text(), "place in the pool gpu")
	})
	equal(t, "started too early", r.sign(local[0])+r.sign(local[1])+r.sign(last), "here")
	for _, id := range append(append(local, cloud...), last) {
		r.resume(id)
	}
	term.wait().exits(0).says("5 verified")
}

func TestNothingRunsPastUntil(t *testing.T) {
	t.Parallel()
	r := racedRepo(t, files{"base": ""}).standIn("claude", claudeHitsItsLimit(time.Now().Add(5*time.Hour)))
	ids := r.queue(2)
	r.sezwho("run", "--until", "2h", "--agent", "claude").exits(1).says("--until")
	equal(t, "runs", len(r.runs()), 1)

	r.sezwho("run", "--until", "6s", "--attempts", "1", "--agent-cmd", "touch half; sleep 600").exits(1).says("no more was started")
	equal(t, "outcome", r.show(ids[0]).is("open").lastRun().Outcome, model.Timeout)
	equal(t, "runs of the second task", len(r.show(ids[1]).task().Runs), 0)

	soon := time.Now().UTC().Add(10 * time.Minute).Truncate(time.Minute)
	r.in(".", "TZ=UTC").sezwho("run", ids[1], "--until", soon.Format("15:04"), "--agent-cmd", `cat > "$OUT/brief"; `+makeOwnFile).exits(0)
	contains(t, r.sign("brief"), "will be stopped at "+soon.Format("2006-01-02 15:04"))
	r.sezwho("run", "--until", "noonish").exits(2).says("07:00")
}

// BenchmarkParallel reports how long eight agents that sleep take, against one.
func BenchmarkParallel(b *testing.B) {
	timed := func(agents int) float64 {
		r := newRepo(b, files{"base": ""}).in(".", "SEZWHO_SANDBOX=auto")
		r.queue(agents)
		began := time.Now()
		r.sezwho("run", "--parallel", "8", "--agent-cmd", "sleep 10; "+makeOwnFile).exits(0)
		return time.Since(began).Seconds()
	}
	var one, eight float64
	for b.Loop() {
		one, eight = one+timed(1), eight+timed(8)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(eight/one, "eight/one")
}

func TestAProfileCanTurnTheNetworkOff(t *testing.T) {
	t.Parallel()
	const agent = `command: readlink /proc/self/ns/net > network; sezwho claim`
	r := sandboxed(t, files{"sezwho.yaml": "agents:\n  online:\n    " + agent + "\n  offline:\n    network: false\n    " + agent + "\n"})
	for name, shared := range map[string]bool{"online": true, "offline": false} {
		res := r.sezwho("do", "x", "--json", "--agent", name)
		equal(t, "the claim's outcome", res.lastRun().Outcome, model.Finished)
		equal(t, name+" has the host's network", r.sh("git show sezwho/task/"+res.id()+":network") == r.sh("readlink /proc/self/ns/net"), shared)
	}
}

func TestAFallbackThatCannotWorkIsReported(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"sezwho.yaml": "agent: claude\nagents:\n  claude: {fallback: spare}\n  spare: {command: no-such-agent}\n"}).
		standIn("claude", nthCall+"if [ $n = 1 ]; then touch half; "+claudeHitsItsLimit(time.Now().Add(time.Hour))+"fi; "+makeOwnFile+claudeSucceeds(0, 1))
	r.sezwho("run", r.queue(1)[0], "--json", "--attempts", "1").done().says("spare cannot work", "no-such-agent")
}

func TestAProfilesNameMayBeTypedInAnyCase(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"sezwho.yaml": "agents: {fast: {command: touch $SEZWHO_TASK}}\n"})
	r.sezwho("add", "x", "--agent", "fats").exits(2).says("your profiles: fast")
	equal(t, "agent", r.sezwho("run", r.queue(1)[0], "--agent", "FAST", "--json").done().lastRun().Agent, "fast")
}
