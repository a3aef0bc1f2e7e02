package intake

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"sezwho/internal/desk"
	"sezwho/internal/inbox"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
	"sezwho/internal/project"
	"sezwho/internal/redact"
)

func (b *box) cursorName() string { return "inbox/" + string(b.Name) + "/" + b.source.Place() }

// cursor is the inbox's own, or else one that it had under a former name.
func (b *box) cursor(ctx context.Context) ([]byte, error) {
	if own, err := b.d.Ledger.Cursor(ctx, b.cursorName()); len(own) > 0 || err != nil {
		return own, err
	}
	all, err := b.d.Ledger.Cursors(ctx, "inbox/")
	for _, other := range all {
		if name, place, _ := strings.Cut(strings.TrimPrefix(other, "inbox/"), "/"); place == b.source.Place() && b.wasOrIs(model.InboxName(name)) {
			return b.d.Ledger.Cursor(ctx, other)
		}
	}
	return nil, err
}

// wasOrIs reports whether no other inbox has the name.
func (b *box) wasOrIs(name model.InboxName) bool {
	_, known := b.d.Config.Inboxes[name]
	return !known || name == b.Name
}

// digest leaves out the inbox's name, so that renaming one brings nothing twice.
func (b *box) digest(key string) model.Hash {
	return model.HashOf([]byte(b.source.Place() + "\x00" + key))
}

// Has implements inbox.Store.
func (b *box) Has(ctx context.Context, key string) (bool, error) {
	_, stored, err := lookUp(ctx, b.d.Ledger.View, b.digest(key))
	return stored, err
}

// lookUp returns the id that a message's task would get, and whether it is stored already, as that or as an order.
func lookUp(ctx context.Context, view ledger.View, digest model.Hash) (id model.TaskID, stored bool, err error) {
	if id, stored, err = desk.ItemID(ctx, view, digest); err == nil && !stored {
		stored, err = view.Knows(ctx, orderID(digest).Subject())
	}
	return id, stored, err
}

// Keep implements inbox.Store. The tasks, the orders and the cursor are one write, and orders are carried out only after it.
func (b *box) Keep(ctx context.Context, messages []inbox.Message, cursor string) error {
	var template model.Added
	if len(messages) > 0 {
		task, err := b.d.Propose(ctx, desk.Draft{Kind: model.Ask, Spec: model.Spec{Text: "An item", Checks: b.Checks}, Priority: model.Normal})
		if err != nil {
			return err
		}
		template = model.Added{TaskKind: task.Kind, Spec: task.Spec, Origin: task.Origin, Priority: task.Priority, Agent: b.Agent}
	}
	var added []model.TaskID
	err := b.d.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		for _, m := range messages {
			id, err := b.store(ctx, tx, m, template)
			if err != nil {
				return err
			} else if id != "" {
				added = append(added, id)
			}
		}
		if cursor == "" {
			return nil
		}
		return tx.MoveCursor(ctx, b.cursorName(), []byte(cursor))
	})
	if err != nil {
		return err
	}
	b.polled.Tasks = append(b.polled.Tasks, added...)
	return b.obey(ctx)
}

// store returns the id of the task that it added, if it added one.
func (b *box) store(ctx context.Context, tx *ledger.Tx, m inbox.Message, added model.Added) (model.TaskID, error) {
	digest := b.digest(m.Key)
	id, stored, err := lookUp(ctx, tx.View, digest)
	if stored || err != nil {
		return "", err
	}
	if token, _ := b.Token(); token != "" {
		m.Text, m.Says = strings.ReplaceAll(m.Text, token, redact.Mask), strings.ReplaceAll(m.Says, token, redact.Mask)
	}
	envelope := project.Envelope{Name: m.Name, Place: b.source.Place(), Address: m.Address}
	item := model.Item{Inbox: b.Name, Sender: redact.Excerpt(m.Sender), Digest: digest, Private: string(id), Attachments: len(m.Files),
		Trusted: m.Vouched && !m.Automatic && slices.Contains(b.Senders, strings.ToLower(m.Sender))}
	item.Received, item.Estimated = receipt(m, b.Now())
	if item.Trusted {
		if order, words, err := parseOrder(ctx, tx.View, m); err != nil || order.Verb != "" {
			order.Inbox, order.Sender, order.Received = b.Name, item.Sender, item.Received
			key := orderID(digest)
			return "", cmp.Or(err, project.KeepMessage(tx, string(key), words, envelope, nil), tx.Append(ctx, desk.Self(), key.Subject(), order))
		}
	}
	item.Unattended = item.Trusted || b.RunStrangers && !m.Automatic
	if b.SLA > 0 {
		added.Due = item.Received.Add(time.Duration(b.SLA))
	}
	added.Item, added.Queued = &item, b.Queue && item.Unattended && !b.d.Repo.Plain
	err = cmp.Or(project.KeepMessage(tx, string(id), m.Text, envelope, m.Files), b.d.AddItem(ctx, tx, id, m.Text, added))
	if err == nil && item.Trusted {
		err = b.as(item.Sender).Relay(ctx, tx, id, m.Text)
	}
	return id, err
}

// receipt takes now for a time that is missing or cannot be right, which can only understate an age.
func receipt(m inbox.Message, now time.Time) (at time.Time, estimated bool) {
	// A zero of any epoch is before this.
	const firstLikelyYear = 2005
	if m.Received.Year() < firstLikelyYear || m.Received.After(now) {
		return now.UTC(), true
	}
	return m.Received.UTC(), m.Estimated
}

// as is the desk of a listed sender, who has the operator's say.
func (b *box) as(sender string) *desk.Desk {
	return desk.New(b.d.Project, sender+via(b.Name))
}

func via(name model.InboxName) string { return " via " + string(name) }
