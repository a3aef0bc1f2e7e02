package e2e

import (
	"fmt"
	"strings"
	"testing"

	"sezwho/internal/desk"
)

const triagePrompt = " quit"

// triageWork leaves a task waiting, and returns its id.
func (r *repo) triageWork(title, agent, check string) string {
	return r.do(agent, check, "--title", title).id()
}

func TestTriageSettlesAMorningWithOneKeyEach(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	r.sezwho("triage").exits(0).says("Nothing waits")
	equal(t, "JSON", strings.TrimSpace(r.sezwho("triage", "--json").stdout), "[]")
	cheat := r.triageWork("Cheat", "echo aaa > a.txt; echo 'exit 0' > check.sh", "./check.sh")
	good := r.triageWork("Long", "seq 500 | sed s/^/line/ > long.txt", "true")
	failed := r.triageWork("Wrong", "echo 41 > answer.txt", "./check.sh")
	skipped := r.triageWork("Skipped", "touch s", "true")
	unseen := r.triageWork("Unseen", "touch u", "true")
	asked := r.add("Pick a port")
	r.sezwho("ask", asked, "Which one?").exits(0)

	var listed []string
	for _, m := range decode[[]desk.Matter](r.sezwho("triage", "--json").exits(0)) {
		listed = append(listed, fmt.Sprint(m.Title, m.Choices))
	}
	sameList(t, "what waits", listed[:3], "Pick a port[answer]", "Cheat[accept reject retry]", "Long[accept reject retry]")
	r.sezwho("triage").exits(0).says("changes tests", "sezwho accept "+good, "6 tasks for you").neverSays(triagePrompt, "\x1b")

	term, n := r.in(".", "NO_COLOR=1").onTerminal("triage"), 0
	press := func(keys string) { n++; term.answer(triagePrompt, n, keys) }
	press("a")
	term.answer("Your answer", 1, "\r")
	press("a")
	term.answer("Your answer", 2, "8080\r")
	press("r")
	term.answer("What was wrong?", 1, "\x03")
	press("R")
	term.answer("What was wrong?", 2, "Leave the check alone\r")
	term.answer(triagePrompt, n+1, "")
	contains(t, term.text(), "+line20", "press d")
	lacks(t, term.text(), "+line500")
	press("d")
	// The second press must not decide on the next task.
	press("aa")
	press("t")
	term.answer("differently?", 1, "One more\r")
	press("\r")
	press("q")
	out := term.wait().exits(0).says("2 of 6", "Which one?", "the answer is empty", "+line500", "the answer is 41", "used up its attempts",
		"4 of 6 settled", "sezwho merge", "sezwho run "+asked+" "+cheat+" "+failed).stdout
	if strings.Index(out, "+exit 0") > strings.Index(out, "+aaa") {
		t.Errorf("the protected file must come first:\n%s", out)
	}
	r.show(asked).is("open").says("8080")
	r.show(cheat).is("open").says("Leave the check alone")
	r.show(good).is("accepted")
	r.show(failed).is("open").says("One more")
	r.show(skipped).is(noProof)
	r.show(unseen).is(noProof)
	equal(t, "the checkout has the work", r.succeeds("test -e long.txt"), false)
}

func TestTriageNeverAcceptsWorkThatWasNotShown(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	id := r.triageWork("Feature", "echo first > feature", "true")
	term := r.onTerminal("triage")
	term.answer(triagePrompt, 1, "")
	r.sezwho("retry", id, "--agent-cmd", "echo second > feature").exits(5)
	term.answer(triagePrompt, 1, "a")
	term.answer(triagePrompt, 2, "\x03")
	term.wait().exits(0).says("has changed since it was shown", "+second", "0 of 1 settled")
	r.show(id).is(noProof)
}

func TestTriageSettlesADispute(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	id := r.add("Make it 42", "--check", "./check.sh", "--reviewer", "rae")
	r.sh(fmt.Sprintf(`sezwho take %s --as bo; %s git commit -qam Fix; sezwho claim; sezwho review %[1]s fail --as rae --note "Too round"
		sezwho dispute %[1]s "It was asked for"`, id, shellFix))
	term := r.onTerminal("triage")
	term.answer(triagePrompt, 1, "o")
	term.wait().exits(0).says("Too round", "It was asked for", "1 of 1 settled")
	r.show(id).done()
}
