package e2e

import (
	"os"
	"testing"
)

// example is a project with an example's settings, whose agent runs a script. It is woken by hand, so that no service is polled.
func example(t *testing.T, name, script string) *repo {
	settings, err := os.ReadFile("../../examples/" + name + "/sezwho.yaml")
	if err != nil {
		t.Fatal(err)
	}
	r := newRepo(t, files{"sezwho.yaml": string(settings), "train/train.py": "print(1)\n", "notes/now.md": "## 2027-01-02\n## 2027-01-01\n"})
	r.sh(`git init -q --bare ../remote && git remote add origin ../remote && git remote add site ../remote`)
	return r.standIn("claude", "set -e; cat > \"$OUT/brief\"\n"+script+"\n"+claudeSucceeds(1, 5))
}

func TestTheShopExampleKeepsAJournalAndPublishesItsSite(t *testing.T) {
	t.Parallel()
	r := example(t, "shop", `mkdir -p memory/journal site/public; echo open > site/public/index.html; echo notes > memory/journal/$SEZWHO_RUN.md
sezwho add --kind promise --due 8h "Send the review"; sezwho publish`)
	r.sezwho("schedules").exits(0).says("rounds", "0 6,13,20 * * * (Europe/Berlin)")
	r.sezwho("wake", "rounds").exits(0)
	contains(t, r.sign("brief"), "120", "orders", "sezwho reply")
	equal(t, "what was published", r.sh("git -C ../remote ls-tree -r --name-only main"), "index.html")
	r.sezwho("list").says("Send the review")
}

func TestTheLabExampleLaunchesFromItsLongerRun(t *testing.T) {
	t.Parallel()
	r := example(t, "lab", `if grep -q "next experiment" "$OUT/brief"; then
sezwho gate launch 'x; id' && exit 1
sezwho gate launch big; sezwho tidy notes/now.md --keep 1; sezwho publish
else sezwho follow-up; fi`)
	for _, tool := range []string{"ssh", "rsync"} {
		r.standIn(tool, "echo "+tool+` "$@" >> "$OUT/remote"`)
	}
	r.sezwho("wake", "watch").exits(0)
	r.sezwho("schedules").says("a longer run")
	r.sezwho("wake", "watch", "--follow-up").exits(0)
	contains(t, r.sign("remote"), "box:runs/big", "tmux new -d -s big")
	lacks(t, r.sign("remote"), "x; id")
	contains(t, r.sh("git -C ../remote ls-tree -r --name-only research"), "notes/archive/")
}
