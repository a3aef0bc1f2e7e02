package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sezwho/internal/demo"
	"sezwho/internal/desk"
	"sezwho/internal/model"
)

// story is what demo team prints.
type story struct {
	t      *testing.T
	Rounds []demo.Round
	Kept   string
}

// minutes lists when something happened, and returns what was said of it.
func (s story) minutes(deed demo.Deed, about string) (minutes []int, text string) {
	for _, r := range s.Rounds {
		for _, e := range r.Events {
			if e.Deed == deed && e.About == about {
				minutes, text = append(minutes, r.Minute), text+e.Text
			}
		}
	}
	return minutes, text
}

func (s story) happened(deed demo.Deed, about string, minutes []int, says ...string) {
	s.t.Helper()
	got, text := s.minutes(deed, about)
	equal(s.t, fmt.Sprintf("the minutes of %s %s", deed, about), fmt.Sprint(got), fmt.Sprint(minutes))
	contains(s.t, text, says...)
}

// stood asserts which of the three facts held for a milestone.
func (s story) stood(key model.Key, minute int, want ...string) {
	s.t.Helper()
	var got []string
	r := s.Rounds[minute]
	for i, keys := range [][]model.Key{r.Claimed, r.Reviewed, r.Verified} {
		if slices.Contains(keys, key) {
			got = append(got, []string{"claimed", "reviewed", "verified"}[i])
		}
	}
	sameList(s.t, fmt.Sprintf("%s in minute %d", key, minute), got, want...)
}

func TestInTheTeamDemoVerifiedIsTheTruthWhileClaimedRunsAhead(t *testing.T) {
	t.Parallel()
	need(t, "python3", "node", "chromium", "playwright-core")
	r := emptyRepo(t)
	s := decode[story](pageWatchesDemo(r.in(r.out, "TMPDIR="+r.out)).exits(0).neverSays("WARNING"))
	s.t = t
	ahead := 0
	for _, round := range s.Rounds {
		equal(t, fmt.Sprint("verified in minute ", round.Minute), fmt.Sprint(round.Verified), fmt.Sprint(round.Truth))
		if len(round.Claimed) > len(round.Verified) {
			ahead++
		}
	}
	equal(t, "rounds in which claimed is ahead", ahead, 13)
	equal(t, "true at the end", len(s.Rounds[len(s.Rounds)-1].Truth), 20)

	// An invented rule, and its repair, which is never claimed.
	s.happened(demo.Refused, "H2", []int{2}, "that film has a show already", "status 201")
	s.stood("H2", 3, "claimed")
	s.happened(demo.Claimed, "H2", nil)
	s.happened("verified", "H2", []int{4})
	// A bare list.
	s.happened(demo.Refused, "H5", []int{5}, "a list, not an object")
	s.stood("H5", 6, "claimed")
	s.stood("H5", 7, "claimed", "verified")
	// "Passed", with nothing recorded.
	s.happened(demo.Unrecorded, "H3", []int{6}, "H3 passed.")
	s.happened(demo.Passed, "H3", []int{6})
	// A wrong fail holds good work back until the operator has decided.
	s.happened(demo.Failed, "K3", []int{9}, "the checks say pass")
	s.happened(demo.Disputed, "K3", []int{9}, "waiting")
	s.stood("K3", 9, "claimed", "verified")
	s.stood("K3", 10, "claimed", "reviewed", "verified")
	// Both kinds of release, each with a change of requirement.
	s.happened("released", "refunds", []int{10}, "all before it is verified")
	s.stood("K2", 10)
	s.happened("released", "parties", []int{20}, "its time has come")
	s.stood("H5", 20)
	// A wrong pass. K2 has failed since minute 11.
	s.happened(demo.Passed, "K2", []int{7, 12, 16}, "the checks say fail")
	s.stood("K2", 13, "claimed", "reviewed")
	s.happened("reopened", "K2", []int{14, 19}, "json.total is")
	s.happened("nudged", "rook", []int{15}, "H10")
	s.happened("nudged", "wren", nil)
	// A service dies, and takes only its own milestones with it.
	s.happened(demo.Died, "", []int{16})
	s.stood("K1", 16, "claimed", "reviewed")
	s.happened("reopened", "K1", []int{19}, "connection was refused")
	s.happened("reopened", "H1", nil)
	s.happened("verified", "K1", []int{21})
	s.happened(demo.Read, "", []int{8, 11, 21}, `opens shows.json from rook: {"shows": [`, "K2 has changed", "H5 has changed")

	kept := r.in(filepath.Join(s.Kept, "cinema"), "SEZWHO_HOME="+filepath.Join(s.Kept, "state"))
	var reviewed []string
	for _, task := range decode[[]desk.TaskView](kept.sezwho("list", "--all", "--json").exits(0)) {
		if task.Plan != nil {
			equal(t, task.Title, task.State, model.Done)
		} else {
			reviewed = append(reviewed, fmt.Sprint(task.State, " ", task.Queued, " ", len(task.Notes)))
		}
	}
	sameList(t, "the morning review's states, queueing and notes", reviewed, "accepted false 0", "open false 1", "open false 1", "open false 0")
	kept.sezwho("status").says("STOP", "Pressed on a phone")
	read := kept.show("H3").task()
	equal(t, "the reviewer's runs on H3", len(read.Runs), 2)
	contains(t, read.Reviews[0].Note, "My journal says")
	sameList(t, "the files ever committed", strings.Fields(kept.sh("git log --all --format= --name-only main | LC_ALL=C sort -u")), "README.md", "hall.py", "hours.txt", "kiosk.py", "shows.json", "web.py")
	equal(t, "the milestones in the hall's first commit", kept.sh(`git show ":/Start the hall" | grep -c '^+@route'`), "1")
	for address := range strings.FieldsSeq(kept.sh(`sed -n 's|.*url: http://||p' ../team/plan.yaml | tr : /`)) {
		equal(t, address+" still answers", kept.succeeds("exec 3<>/dev/tcp/"+address), false)
	}
}

func TestTheTeamDemoSaysThatItNeedsPython(t *testing.T) {
	t.Parallel()
	r := emptyRepo(t)
	r.in(r.out, "PATH="+r.out, "TMPDIR="+r.out).sezwho("demo", "team", "--keep").exits(2).says("needs python3")
	equal(t, "left behind", r.sh(`ls "$OUT"`), "")
}

func TestTheExampleIsProved(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	plan, err := filepath.Abs("../../examples/team/plan.yaml")
	if err != nil {
		t.Fatal(err)
	}
	r := newRepo(t, nil)
	// A version manager's shim would double the cost.
	python := r.sh(`python3 -c 'import sys; print(sys.executable)'`)
	r.onPath(filepath.Dir(python)).sezwho("prove", plan).exits(0).says("Proved 22, failing the reference 0, surviving 0, unproved 0")
}
