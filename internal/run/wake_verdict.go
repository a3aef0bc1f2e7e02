package run

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"sezwho/internal/config"
	"sezwho/internal/desk"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
	"sezwho/internal/project"
)

// proposalsFile is in the run's scratch folder, so an earlier wake's answer is never taken for this one's.
const proposalsFile = "proposals.json"

// conclude writes a wake's end with its verdict, so that no kill leaves one that looks fine for want of it.
func (w *waker) conclude(ctx context.Context, id model.RunID, workspace *project.Copy, ended model.RunEnded) error {
	var findings []model.RunJudged
	var offer *desk.Offer
	finished := ended.Report.Outcome == model.Finished
	if finished && ended.Snapshot == "" {
		findings = append(findings, model.RunJudged{Verdict: model.Unknown, Why: "What it changed is not known: " + ended.Report.Detail + "."})
	} else if finished && len(w.settings.Journal) > 0 {
		findings = append(findings, journalKept(w.settings.Journal, ended.Changes))
	}
	if settings := w.proposals(); finished && settings != nil {
		answer, err := readAnswer(workspace.Scratch())
		if err == nil {
			offer, err = w.ReadOffer(ctx, id, w.wake.Schedule, *settings, w.base.Commit, answer)
		}
		if err != nil {
			findings = append(findings, model.RunJudged{Verdict: model.Unknown, Why: fmt.Sprintf("Its proposals could not be read, so it has no score: %v.", err)})
		} else {
			findings = append(findings, model.RunJudged{Verdict: model.Pass, Why: fmt.Sprintf("Its proposals were read: %d.", len(offer.Items))})
		}
	}
	return w.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		err := tx.Append(ctx, desk.Self(), id.Subject(), ended)
		if offer != nil {
			err = cmp.Or(err, w.RecordOffer(ctx, tx, offer))
		}
		if len(findings) > 0 {
			err = cmp.Or(err, tx.Append(ctx, desk.Self(), id.Subject(), worst(findings)))
		}
		return err
	})
}

// proposals is nil unless this run is to make some. A follow-up has other work to do.
func (w *waker) proposals() *config.Proposals {
	if w.wake.FollowUp != nil {
		return nil
	}
	return w.settings.Proposals
}

func worst(findings []model.RunJudged) (all model.RunJudged) {
	rising := []model.Verdict{model.Pass, model.Unknown, model.Fail}
	slices.SortStableFunc(findings, func(a, b model.RunJudged) int {
		return slices.Index(rising, b.Verdict) - slices.Index(rising, a.Verdict)
	})
	for _, f := range findings {
		all.Verdict, all.Why = cmp.Or(all.Verdict, f.Verdict), strings.TrimSpace(all.Why+" "+f.Why)
	}
	return all
}

func journalKept(globs []string, changes []model.Change) model.RunJudged {
	for _, change := range changes {
		matches := func(glob string) bool {
			return doublestar.MatchUnvalidated(glob, change.Path) || doublestar.MatchUnvalidated(strings.TrimSuffix(glob, "/")+"/**", change.Path)
		}
		if change.Kind != model.Deleted && slices.ContainsFunc(globs, matches) {
			return model.RunJudged{Verdict: model.Pass, Why: "It wrote its journal: " + change.Path + "."}
		}
	}
	return model.RunJudged{Verdict: model.Fail, Why: "It finished with no journal entry: it wrote no file that matches " + strings.Join(globs, " or ") + " and that git does not ignore."}
}

// readAnswer is led out of the scratch folder by no link, and held up by no pipe.
func readAnswer(scratch string) ([]byte, error) {
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(proposalsFile, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("it wrote no %s", proposalsFile)
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, desk.MaxText))
}
