package model

import (
	"strings"
	"time"
)

// MailNoun is the subject of something sent to an owner, a reviewer or the operator.
const MailNoun Noun = "mail"

// MailID is short and random.
type MailID string

// Subject is the subject of the mail's events.
func (id MailID) Subject() Subject { return MailNoun.Subject(string(id)) }

// TheOperator is the address of the person in charge.
const TheOperator = "operator"

// Topic says why mail was sent.
type Topic string

// Written is anyone's own words. sezwho sends the rest.
const (
	Written    Topic = "message"
	Nudge      Topic = "nudge"
	Correction Topic = "correction"
	Obstacle   Topic = "blocked"
	Revision   Topic = "revision"
	ReviewPass Topic = "review_passed"
	ReviewFail Topic = "review_failed"
)

// Mail is text that decides nothing, on its way to one reader.
type Mail struct {
	ID MailID `json:"id"`
	Sent
	From      Actor      `json:"from"`
	At        time.Time  `json:"at"`
	Position  int64      `json:"position"`
	Delivery  *Delivery  `json:"delivery,omitempty"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
}

// For reports whether a run of an agent on a task should be given the mail. A run gets one thing to do, so it hears of no other task's faults.
func (m *Mail) For(agent string, task TaskID) bool {
	return m.Task == task && m.To != TheOperator || strings.EqualFold(m.To, agent) && (m.Task == "" || m.Topic == ReviewPass)
}

type mailChange interface {
	Body
	apply(*Mail, Event) error
}

// Fold applies the mail's next event, as Task.Fold does.
func (m *Mail) Fold(e Event) error { return fold[mailChange](m, &m.Conflicts, e, &Sent{}, &Delivery{}) }

// Sent makes mail.
type Sent struct {
	// To is empty for a task that has no owner yet.
	To          string       `json:"to,omitempty"`
	Task        TaskID       `json:"task,omitempty"`
	Topic       Topic        `json:"topic"`
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Item is set if the mail relays that task's message from an inbox. Text is then only an excerpt.
	Item TaskID `json:"item,omitempty"`
}

// Attachment is a copy of a file, kept in git under refs/sezwho/mail/ID.
type Attachment struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
	Blob  OID    `json:"blob"`
}

// Kind implements Body.
func (Sent) Kind() EventKind { return "mail.sent" }

func (b Sent) apply(m *Mail, e Event) error {
	if !m.At.IsZero() {
		return refuse("mail %s exists already", m.ID)
	} else if err := e.from(Sezwho); err != nil && b.Topic != Written {
		return err
	}
	m.Sent, m.From, m.At, m.Position = b, e.Actor, e.Time, e.Lamport
	return nil
}

// Delivery records that mail was in a run's brief, or was read.
type Delivery struct {
	Run RunID     `json:"run,omitempty"`
	At  time.Time `json:"at,omitzero"`
}

// Kind implements Body.
func (Delivery) Kind() EventKind { return "mail.delivered" }

func (b Delivery) apply(m *Mail, e Event) error {
	if m.At.IsZero() {
		return refuse("there is no such mail")
	} else if m.Delivery == nil {
		m.Delivery = &Delivery{b.Run, e.Time}
	}
	return nil
}
