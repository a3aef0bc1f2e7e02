package desk

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sezwho/internal/ledger"
	"sezwho/internal/model"
	"sezwho/internal/redact"
)

// Conditions says what each alarm should say now. One with no text is cleared.
type Conditions map[model.AlarmID]model.Raised

// SetAlarms is SetConditions for alarms that are about no task.
func (d *Desk) SetAlarms(ctx context.Context, texts map[model.AlarmID]string) error {
	conditions := Conditions{}
	for id, text := range texts {
		conditions[id] = model.Raised{Text: text}
	}
	return d.SetConditions(ctx, conditions)
}

// SetConditions raises and clears alarms. It also clears any other whose id starts with one of the prefixes.
// It writes only what has changed, so a watcher can call it on every round: a text must not hold an age that grows.
func (d *Desk) SetConditions(ctx context.Context, conditions Conditions, prefixes ...string) error {
	changes := func(view ledger.View) (Conditions, error) {
		standing, err := view.Alarms(ctx)
		changed := Conditions{}
		for id, c := range conditions {
			if c.Text = redact.Text(c.Text); c.Text != "" {
				changed[id] = c
			}
		}
		for _, alarm := range standing {
			_, named := conditions[alarm.ID]
			ours := named || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(string(alarm.ID), prefix) })
			if now, holds := changed[alarm.ID]; now == alarm.Raised {
				delete(changed, alarm.ID)
			} else if ours && !holds {
				changed[alarm.ID] = model.Raised{}
			}
		}
		return changed, err
	}
	if changed, err := changes(d.Ledger.View); err != nil || len(changed) == 0 {
		return err
	}
	return d.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		changed, err := changes(tx.View)
		for _, id := range slices.Sorted(maps.Keys(changed)) {
			var body model.Body = model.AlarmCleared{}
			if changed[id].Text != "" {
				body = changed[id]
			}
			if err := tx.Append(ctx, Self(), id.Subject(), body); err != nil {
				return err
			}
		}
		return err
	})
}
