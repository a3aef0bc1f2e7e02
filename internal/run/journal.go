package run

import (
	"fmt"
	"slices"
	"strings"

	"sezwho/internal/judge"
	"sezwho/internal/model"
)

// journal sets each run's last words beside what was really recorded.
func (b *briefing) journal() {
	runs := slices.DeleteFunc(slices.Clone(b.runs), func(r *model.Run) bool {
		return r.Duty != b.Duty || r.Base == nil || r.Live() || r.Report.Cause != "" && r.Verdict == "" || r.Duty == model.Working && r.Snapshot == ""
	})
	if runs = runs[max(0, len(runs)-b.most.runs):]; len(runs) > 0 {
		b.section("Journal of earlier runs, kept by sezwho")
	}
	for _, r := range runs {
		b.line(fmt.Sprintf("Run %s (%s):", r.ID, r.Report.Outcome))
		b.lastWords(r)
		switch r.Duty {
		case model.Working:
			b.workDone(r)
		case model.Reviewing:
			b.reviewGiven(r)
		case model.WritingTests, model.Waking:
		}
		if r.Verdict != "" {
			b.line(fmt.Sprintf("- Verdict: %s. %s", r.Verdict, r.Why))
		}
	}
}

func (b *page) lastWords(r *model.Run) {
	const most = 400
	if words := []rune(r.Report.LastWords); len(words) > 0 {
		b.line(fmt.Sprintf("- Its last words: %q", string(words[max(0, len(words)-most):])))
	}
}

func (b *page) workDone(r *model.Run) {
	if len(r.Changes) == 0 {
		b.line("- Files really changed: NONE")
	} else {
		b.line("- Files really changed: " + judge.Names(model.Paths(r.Changes), 20))
	}
	if len(r.Ignored) > 0 {
		b.line("- Left out, because git ignores them: " + strings.Join(r.Ignored, ", "))
	}
	if len(r.InSubmodules) > 0 {
		b.line("- Left out, because they are inside submodules: the edits in " + strings.Join(r.InSubmodules, ", "))
	}
	if gap := model.GapBetween(r.Claimed, r.Changes); gap != nil && len(gap.ClaimedOnly) > 0 {
		b.line("- Claimed but not changed: " + judge.Names(gap.ClaimedOnly, 20))
	}
}

func (b *briefing) reviewGiven(r *model.Run) {
	if review := b.Task.ReviewBy(r.ID); review != nil {
		b.line(fmt.Sprintf("- Review recorded, of an earlier claim: %s. %q", review.Verdict, review.Note))
	} else {
		b.line("- Review recorded: NONE. Words do not count: only the command `sezwho review`, run in the shell, does.")
	}
}
