package site

import (
	"cmp"
	"context"
	"strings"

	"sezwho/internal/model"
)

// Why a log is withheld. Each reads as a sentence on a page.
const (
	ErrPrivate = model.Forbidden("this may repeat someone's message, and private text stays on the machine that captured it. There, the operator can open it, or run sezwho log")
	ErrHidden  = model.Forbidden("this may show hidden tests, so only the operator sees it")
)

// MayReadBrief refuses a caller who is not Private, since a brief has the whole of what its agent was told.
func (v *Visit) MayReadBrief() error {
	if !v.Private {
		return ErrPrivate
	}
	return nil
}

// MayReadChecks guards the output of a task's checks. Hidden tests are kept from agents, and so not from the operator anywhere.
func (v *Visit) MayReadChecks(t *model.Task) error {
	if v.Role != Operator && (t.Spec.Hidden != "" || t.Spec.TestsBy != "" || t.Frozen != nil) {
		return ErrHidden
	}
	return nil
}

// MayReadWork guards the words and the logs of a run.
func (v *Visit) MayReadWork(r *model.Run) error {
	if v.Role != Operator && r.Duty == model.WritingTests {
		return ErrHidden
	}
	return nil
}

// MayReadAgent guards what a run's agent printed. If it was told private text, the operator alone may, and only through the Veil.
func (v *Visit) MayReadAgent(ctx context.Context, r *model.Run) (*Veil, error) {
	if err := v.MayReadWork(r); err != nil || v.Private {
		return nil, err
	}
	d := v.Desk
	if r.Wake != nil {
		// A wake can read any item, and keep it for later wakes.
		if some, err := d.Ledger.AnyFromInboxes(ctx); err != nil || some {
			return nil, cmp.Or[error](err, ErrPrivate)
		}
		return nil, nil
	}
	told, err := d.Ledger.RelayedTo(ctx, r)
	if err != nil {
		return nil, err
	}
	var private, public []string
	for _, id := range append(told, r.Task) {
		t, err := d.Ledger.Task(ctx, id)
		if err != nil {
			return nil, err
		} else if t.Source == nil && t.Item == nil {
			continue
		}
		text, kept := d.CapturedText(t)
		envelope, _ := d.Envelope(string(t.ID))
		// Neither an attachment nor a text that has since been forgotten or replaced can be looked for.
		if !kept || len(envelope.Files) > 0 {
			return nil, ErrPrivate
		}
		private, public = append(private, text, envelope.Name), append(public, t.Title, t.Spec.Text)
	}
	veil := veilOver(strings.Join(private, "\n"), strings.Join(public, "\n"))
	if veil != nil && v.Role != Operator {
		return nil, ErrPrivate
	}
	return veil, nil
}
