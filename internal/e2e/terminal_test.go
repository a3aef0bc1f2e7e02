package e2e

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
)

// terminal is sezwho on a pseudo-terminal.
type terminal struct {
	t    testing.TB
	cmd  *exec.Cmd
	tty  *os.File
	read chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func (r *repo) onTerminal(args ...string) *terminal {
	r.t.Helper()
	term := &terminal{t: r.t, cmd: r.command(r.program, args...), read: make(chan struct{})}
	var err error
	if term.tty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 40, Cols: 120}); err != nil {
		r.t.Fatal(err)
	}
	go func() {
		_, _ = io.Copy(term, term.tty)
		close(term.read)
	}()
	return term
}

func (term *terminal) Write(data []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.output.Write(data)
}

func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.output.String()
}

// answer types keys once the prompt has appeared for the nth time.
func (term *terminal) answer(prompt string, nth int, keys string) {
	term.t.Helper()
	until(term.t, "the terminal shows "+prompt, func() bool { return strings.Count(term.text(), prompt) >= nth })
	if _, err := term.tty.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

func (term *terminal) wait() result {
	_ = term.cmd.Wait()
	<-term.read
	_ = term.tty.Close()
	return result{t: term.t, args: term.cmd.Args[1:], code: term.cmd.ProcessState.ExitCode(), stdout: term.text()}
}

const reviewPrompt = "accept and merge"

func TestAGreenRunEndsWithAQuickReview(t *testing.T) {
	t.Parallel()
	for key, c := range map[string]struct {
		code         int
		state, files string
	}{
		"a":    {0, "accepted", "base feature"},
		"r":    {1, "open", "base"},
		"\r":   {5, noProof, "base"},
		"\x03": {5, noProof, "base"},
	} {
		t.Run(c.state, func(t *testing.T) {
			t.Parallel()
			r := racedRepo(t, files{"base": ""})
			term := r.onTerminal("do", "A feature", "--check", "true", "--agent-cmd", "echo shiny > feature")
			term.answer(reviewPrompt, 1, key)
			term.wait().exits(c.code).says("+shiny", "Ready for your review").neverSays("Not done")
			r.show(r.listed("list")[0]).is(c.state)
			equal(t, "the checkout", r.sh("echo *"), c.files)
		})
	}
}

func TestReviewCanRetryWithANoteAndIgnoresKeysTypedEarlier(t *testing.T) {
	t.Parallel()
	r := racedRepo(t, files{"base": ""})
	term := r.onTerminal("do", "A feature", "--check", "true", "--agent-cmd", `cat > "$OUT/brief"; echo Thinking hard; `+pause("working")+"echo line >> feature")
	term.answer("Thinking hard", 1, "a!")
	until(t, "the keys are echoed", func() bool { return strings.Contains(term.text(), "a!") })
	r.resume("working")
	term.answer(reviewPrompt, 1, "d")
	term.answer(reviewPrompt, 2, "t")
	term.answer("differently?", 1, "Twice, please\r")
	term.answer(reviewPrompt, 3, "a")
	term.wait().exits(0)
	contains(t, r.sign("brief"), "Twice, please")
	equal(t, "the file", r.sh("cat feature"), "line\nline")
}

func TestColourOnlyOnATerminalThatWantsIt(t *testing.T) {
	t.Parallel()
	r := racedRepo(t, shellProject)
	res := r.sezwho("do", "Answer", "--check", "./check.sh", "--agent-cmd", shellFix+"sezwho claim --file answer.txt --file README.md").exits(0).
		says("Done", "M answer.txt", "claimed but not changed: README.md", "Cost", "sezwho merge").neverSays("\x1b", "\r")
	if strings.Index(res.stdout, "Changed") > strings.Index(res.stdout, "Claimed") {
		t.Errorf("the real files must come first: %s", res)
	}
	r.onTerminal("list").wait().says("\x1b[32mdone")
	r.in(".", "NO_COLOR=1").onTerminal("list").wait().says("done").neverSays("\x1b")
}

func TestEscapesStayText(t *testing.T) {
	t.Parallel()
	r := racedRepo(t, shellProject).in(".", "NO_COLOR=1")
	const escape = "\x1b]0;owned\a\x1b[2J\u009b\u202e"
	say := "printf %s " + quote(escape)
	res := r.do(say+"; "+say+" > "+quote("f"+escape)+"; sezwho claim --note "+quote(escape), say+"; false", "--title", "T"+escape, "--label", escape)
	for _, args := range [][]string{{"list"}, {"show", res.id()}, {"diff", res.id()}, {"log", res.id()}, {"log", res.id(), "--checks"}, {"runs"}} {
		r.onTerminal(args...).wait().exits(0).neverSays("\x1b", "\a", "\u009b", "\u202e")
	}
	r.sezwho("log", res.id()).says(escape)
	contains(t, decode[struct{ Log string }](r.sezwho("log", res.id(), "--json")).Log, escape)
}

func TestEveryCommandHasExamples(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	var visit func(path ...string) int
	visit = func(path ...string) (commands int) {
		r.sezwho(append(path, "--help")...).exits(0).says("Examples:\n  sezwho ", "--json", "-C")
		for line := range strings.Lines(r.sezwho(append(append([]string{"__complete"}, path...), "")...).stdout) {
			if name, _, described := strings.Cut(line, "\t"); described && name != "help" {
				commands += visit(append(path[:len(path):len(path)], name)...)
			}
		}
		return commands + 1
	}
	if commands := visit(); commands < 20 {
		t.Errorf("only %d commands were found", commands)
	}
}

func TestTheDemoNeedsOnlyGitAndBash(t *testing.T) {
	t.Parallel()
	r := emptyRepo(t)
	r.sh(`mkdir "$OUT/bin" "$OUT/tmp"; ln -s "$(command -v git)" "$(command -v bash)" "$OUT/bin"; rm ~/.gitconfig`)
	runs := r.in(r.out, "PATH="+filepath.Join(r.out, "bin"), "TMPDIR="+filepath.Join(r.out, "tmp")).sezwho("demo", "--json").done().task().Runs
	equal(t, "runs", len(runs), 3)
	sameList(t, "the false claim", runs[0].Gap.ClaimedOnly, "greet.sh")
	contains(t, *runs[1].Why, "protected")
	equal(t, "what is left", r.sh(`ls -A "$OUT/tmp"; ls "$SEZWHO_HOME" 2>/dev/null || true`), "")
}
