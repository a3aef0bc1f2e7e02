package model

import "time"

// InboxNoun is the subject of a source of outside items.
const InboxNoun Noun = "inbox"

// InboxName is an inbox's key in the settings.
type InboxName string

// Subject is the subject of the inbox's events.
func (n InboxName) Subject() Subject { return InboxNoun.Subject(string(n)) }

// Inbox is what the ledger knows of an inbox.
type Inbox struct {
	Name InboxName `json:"name"`
}

// Active implements Record.
func (*Inbox) Active() bool { return true }

// Fold applies the inbox's next event, as Task.Fold does.
func (*Inbox) Fold(Event) error { return nil }

// Item is where a task from an inbox came from.
type Item struct {
	Inbox  InboxName `json:"inbox"`
	Sender string    `json:"sender,omitempty"`
	// Trusted is set if the sender is listed. Unattended is set if the text may reach a run that no person started.
	Trusted    bool `json:"trusted,omitempty"`
	Unattended bool `json:"unattended,omitempty"`
	// Received starts the SLA. If Estimated, the item is at least that old.
	Received  time.Time `json:"received"`
	Estimated bool      `json:"estimated,omitempty"`
	// RepliedAt is when sezwho first delivered a reply, which meets the SLA.
	RepliedAt time.Time `json:"replied_at,omitzero"`
}
