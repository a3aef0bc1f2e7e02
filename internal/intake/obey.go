package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sezwho/internal/desk"
	"sezwho/internal/gate"
	"sezwho/internal/inbox"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
	"sezwho/internal/run"
)

// obey carries out the inbox's stored orders in turn, and tells each sender the outcome. Each step is on disk before the next.
func (b *box) obey(ctx context.Context) error {
	orders, err := ledger.Records[model.Order](ctx, b.d.Ledger.View, model.OrderNoun, false)
	if err != nil {
		return err
	}
	slices.SortFunc(orders, func(x, y *model.Order) int { return cmp.Compare(x.Position, y.Position) })
	for _, o := range orders {
		// An order that another machine received has no envelope here.
		envelope, err := b.d.Envelope(string(o.ID))
		if err != nil || !b.wasOrIs(o.Inbox) || envelope.Place != b.source.Place() {
			continue
		}
		if o.Outcome == "" {
			if err := b.settle(ctx, o); err != nil {
				return err
			}
		}
		if b.unacknowledged == nil {
			b.unacknowledged = b.acknowledge(ctx, o, envelope.Address)
		}
	}
	return nil
}

func (b *box) settle(ctx context.Context, o *model.Order) (err error) {
	if o.Begun == 0 {
		if err := b.d.Ledger.Append(ctx, desk.Self(), o.ID.Subject(), model.OrderBegun{}); err != nil {
			return err
		}
	}
	if o.Outcome, err = b.carryOut(ctx, o); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		o.Outcome = fmt.Sprintf("Could not %s: %v", o.Verb, err)
	}
	b.polled.Orders++
	return b.d.Ledger.Append(ctx, desk.Self(), o.ID.Subject(), model.OrderEnded{Outcome: o.Outcome})
}

// carryOut does what an order says, unless the log shows that a killed poll did.
func (b *box) carryOut(ctx context.Context, o *model.Order) (outcome string, err error) {
	d := b.as(o.Sender)
	words, err := d.Ledger.Private(string(o.ID))
	if err != nil {
		return "", err
	}
	switch o.Verb {
	case model.OrderStatus:
		return "Status was asked for.", nil
	case model.OrderStop, model.OrderResume:
		return switchStop(ctx, d, o, string(words))
	case model.OrderAccept, model.OrderAnswer:
	default:
		return "", errors.New("this release does not know that order")
	}
	task, err := named(ctx, d.Ledger.View, o.Task)
	if err != nil {
		return "", err
	}
	if o.Verb == model.OrderAccept {
		done, err := happened(ctx, d, o, task.ID.Subject(), model.Acceptance{}, model.Landed{})
		if err == nil && !done {
			err = d.Accept(ctx, task.ID, string(words))
		}
		return fmt.Sprintf("Accepted %s: %s", task.Name(), task.Title), err
	}
	done, err := happened(ctx, d, o, task.ID.Subject(), model.Answered{})
	if err == nil && !done {
		_, err = d.Reply(ctx, task.ID, string(words))
	}
	return fmt.Sprintf("Answered. Task %s can go on.", task.Name()), err
}

// switchStop leans towards stopping after a kill: a resume is never tried twice, since a STOP that is on now may be a newer one.
func switchStop(ctx context.Context, d *desk.Desk, o *model.Order, reason string) (outcome string, err error) {
	overtaken, err := happened(ctx, d, o, model.ProjectSubject, model.StopSwitched{})
	switch {
	case o.Verb == model.OrderStop && !overtaken:
		ended, err := run.Stop(ctx, d, cmp.Or(reason, "Ordered by "+d.Actor.Name))
		return fmt.Sprintf("Stopped. Runs ended: %d. Nothing starts or leaves until you send resume.", len(ended)), err
	case o.Verb == model.OrderResume && o.Begun == 0:
		if newer, err := stoppedSince(ctx, d, o); newer || err != nil {
			return "STOP stays on, since it was set after you sent this. To lift it, send resume again.", err
		}
		_, err = run.Resume(ctx, d, false)
	}
	if stop := gate.CheckStop(ctx, d.Project); stop != nil {
		return stop.Error(), err
	}
	return "STOP is off. Work goes on.", err
}

// stoppedSince reports whether STOP was set after the order was sent. A stop from its own inbox is older whenever it was carried out.
func stoppedSince(ctx context.Context, d *desk.Desk, o *model.Order) (newer bool, err error) {
	if o.Received.IsZero() || gate.CheckStop(ctx, d.Project) == nil {
		return false, nil
	}
	// Services give whole seconds.
	sent := o.Received.Add(time.Second)
	events, err := d.Ledger.Events(ctx, model.ProjectSubject)
	for _, e := range events {
		var switched model.StopSwitched
		if e.Kind == switched.Kind() && json.Unmarshal(e.Body, &switched) == nil {
			newer = switched.On && (newer || e.Time.After(sent) && !strings.HasSuffix(e.Actor.Name, via(o.Inbox)))
		}
	}
	// One that was made by hand has no event.
	files, unlisted := gate.StopFiles(ctx, d.Project)
	return newer || slices.ContainsFunc(files, func(name string) bool {
		info, err := os.Lstat(name)
		return err == nil && !info.IsDir() && filepath.Dir(name) != d.Dir && info.ModTime().After(sent)
	}), cmp.Or(err, unlisted)
}

// happened reports whether the subject has had one of these events since a killed poll began the order.
func happened(ctx context.Context, d *desk.Desk, o *model.Order, subject model.Subject, bodies ...model.Body) (bool, error) {
	if o.Begun == 0 {
		return false, nil
	}
	events, err := d.Ledger.Events(ctx, subject)
	return slices.ContainsFunc(events, func(e model.Event) bool {
		return e.Lamport > o.Begun && slices.ContainsFunc(bodies, func(b model.Body) bool { return b.Kind() == e.Kind })
	}), err
}

// acknowledge speaks under STOP too, as an alarm does: these are sezwho's own words, redacted, to a listed sender.
func (b *box) acknowledge(ctx context.Context, o *model.Order, to model.Address) (err error) {
	text := o.Outcome
	if o.Verb == model.OrderStatus {
		if text, err = status(ctx, b.d); err != nil {
			text = "The status cannot be told: " + err.Error()
		}
	}
	var end model.OrderAcknowledged
	err = b.source.Reply(ctx, to, printable(b.Scrub(text)))
	if _, refused := errors.AsType[inbox.Refused](err); refused {
		end.Undelivered = b.Scrub(err.Error())
	} else if err != nil {
		return fmt.Errorf("an order was dealt with, and its sender could not be told: %w", err)
	}
	if err := b.d.Ledger.Append(ctx, desk.Self(), o.ID.Subject(), end); err != nil {
		return err
	}
	return b.d.Ledger.ErasePrivate(string(o.ID))
}
