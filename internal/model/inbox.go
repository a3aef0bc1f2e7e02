package model

import (
	"cmp"
	"time"
)

// InboxName is an inbox's key in the settings.
type InboxName string

// Alarm is the one that stands while the inbox cannot be read.
func (n InboxName) Alarm() AlarmID { return AlarmID("inbox:" + n) }

// Item is where a task from an inbox came from.
type Item struct {
	Inbox  InboxName `json:"inbox"`
	Sender string    `json:"sender,omitempty"`
	// Digest is the hash of what the service calls the item.
	Digest Hash `json:"digest,omitempty"`
	// Private is the key of the whole text, while the task's own is only an excerpt of it.
	Private string `json:"private,omitempty"`
	// Attachments counts the files beside it in the private store.
	Attachments int `json:"attachments,omitempty"`
	// Trusted is set if the sender is listed. Unattended is set if the text may reach a run that no person started.
	Trusted    bool `json:"trusted,omitempty"`
	Unattended bool `json:"unattended,omitempty"`
	// Received starts the SLA. If Estimated, the item is at least that old.
	Received  time.Time `json:"received"`
	Estimated bool      `json:"estimated,omitempty"`
	// RepliedAt is when sezwho first delivered a reply, which meets the SLA.
	RepliedAt time.Time `json:"replied_at,omitzero"`
}

// Replied records that a service took a reply to the task's item.
type Replied struct {
	By      Actor  `json:"by"`
	Excerpt string `json:"excerpt"`
	// Claim is the writer's word that the reply is all that was asked.
	Claim bool `json:"claim,omitempty"`
}

// Kind implements Body.
func (Replied) Kind() EventKind { return "task.replied" }

func (b Replied) apply(t *Task, e Event) error {
	if err := cmp.Or(e.from(Sezwho), t.in("replied to")); err != nil {
		return err
	} else if t.Item == nil {
		return refuse("task %s came from no inbox, so it cannot be replied to", t.ID)
	}
	t.Item.RepliedAt = cmp.Or(t.Item.RepliedAt, e.Time)
	t.note("Replied: "+b.Excerpt, Event{Actor: Actor{Role: Sezwho}, Time: e.Time})
	if b.Claim && t.SettledByReply() {
		t.move(Claimed, "", e)
	}
	return nil
}

// SettledByReply reports whether a reply may claim the task: nobody holds it, and nothing could check it.
func (t *Task) SettledByReply() bool {
	return t.State == Open && len(t.Spec.Checks) == 0 && len(t.Spec.Evidence) == 0
}

// ItemFile is an attachment, under the name that its sender gave it.
type ItemFile struct {
	Name    string
	Content []byte
}

// Address is where a reply goes. Each source gives the fields its own meaning, and leaves To empty if there is nowhere.
type Address struct {
	To      string `json:"to,omitempty"`
	Message string `json:"message,omitempty"`
	Thread  string `json:"thread,omitempty"`
	Subject string `json:"subject,omitempty"`
}
