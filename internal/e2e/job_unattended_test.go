package e2e

import (
	"fmt"
	"testing"
)

func TestJobPollsTheInboxesLastWhateverFailed(t *testing.T) {
	t.Parallel()
	r := newRepo(t, files{"sezwho.yaml": `inboxes:
  chat:
    source: command
    every: 1d
    command: grep -c '"state":"dead"' "$SEZWHO_HOME"/projects/*/jobs/a.json >> "$OUT/polls"; test ! -e "$OUT/down"
`})
	p := jobStart(r, "trainer")
	r.sezwho("job", "add", "a", "--pid", p.pid).exits(0)
	r.sezwho("job").exits(0).says("chat has 0 new")
	writeFiles(t, r.out, files{"down": ""})
	r.sezwho("job").exits(1).says("running, pass", "chat could not be read").neverSays("0 new")
	r.sh(`rm "$OUT/down"`)
	p.end()
	r.sezwho("job").exits(1).says("dead, fail", "chat has 0 new")
	r.sezwho("job", "typo").exits(2).says("no job named typo", "chat has 0 new")
	equal(t, "whether each poll came after the death was saved", r.sign("polls"), "0\n0\n1\n1")
}

func TestJobIsSampledOnceWhenDue(t *testing.T) {
	t.Parallel()
	r := jobTools(racedRepo(t, files{"a": "a"}), files{"nvidia-smi": "#!/bin/sh\nprintf x >> \"$OUT/looks\"\necho '0, 900, 50'\n"})
	p := jobStart(r, "trainer")
	jobAt(r, 0).sezwho("job", "add", "a", "--pid", p.pid, "--gpu", "0").exits(0)
	p.end()
	jobAt(r, 4).sezwho("tick").exits(0)
	equal(t, "the looks before it is due", r.sign("looks"), "x")
	for _, tick := range []*running{jobAt(r, 5).start("tick"), jobAt(r, 5).start("tick"), jobAt(r, 5).start("tick")} {
		tick.wait()
	}
	equal(t, "the looks of three at once", r.sign("looks"), "xx")
	jobAt(r, 6).sezwho("tick").exits(1).says("The job a on this machine: it died")
	jobAt(r, -60).sezwho("tick")
	equal(t, "the looks after the clock is set back", r.sign("looks"), "xxx")
}

func TestJobIsNotSampledAgainByARoundThatFoundItDue(t *testing.T) {
	t.Parallel()
	// The first eight hold all of a round's places, so the ninth waits its turn.
	r := jobTools(newRepo(t, files{"a": "a"}), files{"nvidia-smi": "#!/bin/sh\nprintf x >> \"$OUT/looks\"\n[ -z \"$SLOW\" ] || { " + pause("slow") + "}\necho '0, 900, 50'\n"})
	for n := range 9 {
		jobAt(r, 0).sezwho("job", "add", fmt.Sprint("j", n), "--gpu", "0").exits(0)
	}
	tick := jobAt(r, 5).in(".", "SLOW=1").start("tick")
	until(t, "eight are being looked at", func() bool { return len(r.sign("looks")) == 9+8 })
	jobAt(r, 5).sezwho("tick").exits(0)
	r.resume("slow")
	tick.wait().exits(0)
	equal(t, "looks", len(r.sign("looks")), 9+9)
}

func TestJobOfASandboxedRun(t *testing.T) {
	t.Parallel()
	r := sandboxed(t, files{"a": "a"})
	private := r.outside("private", files{"m.jsonl": `{"step": 7, "salary": 31337}` + "\n", "token": "words"})
	title := fmt.Sprint("worker", r.root)
	jobStart(r, title)
	r.outside("out", files{"chat": `{"sender": "me", "text": "status"}`, "agent": fmt.Sprintf(`exec > "$OUT/said" 2>&1
add() { sezwho job add "$@"; echo "$1=$?"; }
echo '{"step": 1, "loss": 2}' > own.jsonl; ln -s %[1]s/m.jsonl link.jsonl
add pid --pid $$
add own --process %[2]s --metrics own.jsonl
add link --process %[2]s --metrics link.jsonl
echo "token=$(cat %[1]s/token)."; sezwho job
`, private, title)})
	r.write(files{"sezwho.yaml": fmt.Sprintf(`agents: {sitter: {command: sh $OUT/agent, grants: [job]}}
inboxes: {chat: {source: command, token_file: %s/token, senders: me, command: cat $OUT/chat}}`, private)})
	r.commit("Settings")
	r.exposed().sezwho("do", "Watch", "--agent", "sitter", "--attempts", "1")
	contains(t, r.sign("said"), "pid=2", "own=0", "loss 2", "No file matches link.jsonl", "token=.", "chat gave 1 order")
	lacks(t, r.sign("said"), "31337")
}

func TestJobOfAGrantedRunStaysInItsPlaces(t *testing.T) {
	t.Parallel()
	r := jobTools(emptyRepo(t), files{"ssh": "#!/bin/sh\necho \"$*\" >> \"$OUT/ssh\"; exit 255\n"})
	private := r.outside("private", files{"m.jsonl": `{"step": 7, "salary": 31337}` + "\n"})
	runs := r.outside("runs", files{"m.jsonl": `{"step": 3, "loss": 2, "text": "some words"}` + "\n"})
	title := fmt.Sprint("worker", r.root)
	p := jobStart(r, title)
	r.outside("out", files{"agent": fmt.Sprintf(`exec > "$OUT/said" 2>&1
try() { name=$1; shift; sezwho job "$@"; echo "$name=$?"; }
add() { name=$1; shift; try "$name" add "$name" --pid %[1]s "$@"; }
ln -s %[2]s/m.jsonl link.jsonl; ln -s %[2]s folder; echo '{"step": 1}' > own.jsonl
add own --metrics own.jsonl
add named --metrics %[3]s/m.jsonl
add box --host box --dir runs/a
add stranger --host stranger --dir runs/a
add bare --host box
add home --host box --metrics m.jsonl
add back --metrics %[3]s/../runs/m.jsonl
add full --metrics %[2]s/m.jsonl
add up --metrics %[3]s/../private/m.jsonl
add link --metrics link.jsonl
add glob --metrics '*/m.jsonl'
add code --metrics '$(touch $OUT-ran)'
ln -sf %[2]s/m.jsonl own.jsonl; try swapped own
try whole add whole --process %[4]s
try letters add letters --process %[4]s.
try end end own
try theirs end theirs
add theirs --replace
`, p.pid, private, runs, title)})
	r.write(files{"sezwho.yaml": fmt.Sprintf("job_dirs: [%s, 'box:runs']\nagents:\n  sitter: {command: sh $OUT/agent, grants: [job]}\n  plain: {command: sh $OUT/agent}\n", runs)})
	r.commit("Start")
	r.sezwho("job", "add", "theirs", "--pid", p.pid).exits(0)

	r.sezwho("do", "Watch", "--agent", "sitter", "--attempts", "1")
	said := r.sign("said")
	contains(t, said, "own=0", "named=0", "loss 2", "box=5", "stranger=3", "bare=5", "home=3", "back=3", "full=3", "up=3", "No file matches link.jsonl",
		"No file matches */m.jsonl", "code=0", "swapped=5", "whole=0", "letters=1", "end=0", "theirs=3")
	lacks(t, said, "salary", "31337", "some words", "theirs=0")
	lacks(t, r.sign("ssh"), "stranger")
	r.sh(`test ! -e "$OUT-ran"`)

	r.sezwho("do", "Watch", "--agent", "plain", "--attempts", "1")
	contains(t, r.sign("said"), "no such grant", "own=3")
	lacks(t, r.sign("said"), "=0")
}
