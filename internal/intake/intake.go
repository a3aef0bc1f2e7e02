// Package intake turns what inboxes bring into tasks, carries out listed senders' orders, and sends replies.
package intake

import (
	"context"

	"sezwho/internal/desk"
	"sezwho/internal/model"
)

// Polled is what one inbox gave.
type Polled struct {
	Inbox model.InboxName `json:"inbox"`
	// New is null if the poll failed, and Error then says why.
	New   *int           `json:"new"`
	Error *string        `json:"error"`
	Tasks []model.TaskID `json:"tasks"`
}

// Poll reads the inboxes whose time has come, or with now set all of them, and sets their alarms.
func Poll(context.Context, *desk.Desk, bool) ([]Polled, error) { return nil, nil }
