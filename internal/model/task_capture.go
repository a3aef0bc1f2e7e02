package model

import (
	"cmp"
	"slices"
)

func (t *Task) captured(verb string, states ...State) error {
	if err := t.in(verb, states...); err != nil || t.Source != nil {
		return err
	}
	return refuse("task %s was not captured from a session, so it cannot be %s", t.ID, verb)
}

// TurnEnded records that the turn which an ask opened ended normally. That is
// the agent's word, so the ask is claimed and no more.
type TurnEnded struct{}

// Kind implements Body.
func (TurnEnded) Kind() EventKind { return "task.turn_ended" }

func (TurnEnded) apply(t *Task, e Event) error {
	if err := t.captured("claimed", Open); err != nil {
		return err
	}
	t.move(Claimed, "", e)
	return nil
}

// Left records that a session went on, or ended, with the task still open.
type Left struct {
	// Needs is set if it turns out only now that the task takes a claim.
	Needs Stall `json:"needs,omitempty"`
}

// Kind implements Body.
func (Left) Kind() EventKind { return "task.left" }

func (b Left) apply(t *Task, e Event) error {
	if err := cmp.Or(e.from(Sezwho), t.captured("left", Open)); err != nil {
		return err
	}
	t.Left, t.Source.Needs = true, cmp.Or(t.Source.Needs, b.Needs)
	return nil
}

// Reminded records that an agent was sent back to the task at the end of a turn. That happens once.
type Reminded struct{}

// Kind implements Body.
func (Reminded) Kind() EventKind { return "task.reminded" }

func (Reminded) apply(t *Task, e Event) error {
	if err := cmp.Or(e.from(Sezwho), t.in("brought up")); err != nil {
		return err
	}
	t.Reminded = true
	return nil
}

// Queued is a person's leave to run a captured task unattended.
type Queued struct {
	Origin Origin `json:"origin"`
}

// Kind implements Body.
func (Queued) Kind() EventKind { return "task.queued" }

func (b Queued) apply(t *Task, e Event) error {
	if err := cmp.Or(e.from(Operator), t.in("queued", Open, Claimed)); err != nil {
		return err
	}
	switch {
	case t.Kind == Rule:
		return refuse("%s is a rule, which stands and is never done: add a task that enforces it", t.ID)
	case t.Forgotten:
		return refuse("the text of %s was forgotten, so no agent could be given it", t.ID)
	case t.State == Claimed:
		t.reopen(nil, e)
	}
	t.Queued, t.Origin = true, b.Origin
	return nil
}

// Reclassified is a person's correction of what a captured task is.
type Reclassified struct {
	TaskKind TaskKind `json:"kind"`
}

// Kind implements Body.
func (Reclassified) Kind() EventKind { return "task.reclassified" }

func (b Reclassified) apply(t *Task, e Event) error {
	if err := cmp.Or(e.from(Operator), t.captured("reclassified", Open, Claimed)); err != nil {
		return err
	}
	if b.TaskKind == Rule {
		t.reopen(nil, e)
		t.Queued = false
	}
	t.Kind, t.Source.Inferred = b.TaskKind, false
	return nil
}

// Joined adds other captured tasks' text to this one, which is then owed as a whole.
type Joined struct {
	Tasks []TaskID `json:"tasks"`
	Keys  []string `json:"keys"`
}

// Kind implements Body.
func (Joined) Kind() EventKind { return "task.joined" }

func (b Joined) apply(t *Task, e Event) error {
	if err := cmp.Or(e.from(Operator), t.captured("joined", Open, Claimed)); err != nil {
		return err
	}
	t.Source.Keys = slices.Concat(t.Source.Keys, b.Keys)
	t.Revision++
	t.reopen(nil, e)
	return nil
}

// Forgotten hides a captured task's excerpt. The task is still owed.
type Forgotten struct{}

// Kind implements Body.
func (Forgotten) Kind() EventKind { return "task.forgotten" }

func (Forgotten) apply(t *Task, e Event) error {
	if err := e.from(Operator); err != nil {
		return err
	} else if t.Item != nil {
		t.Item.Private, t.Item.Attachments = "", 0
	} else if err := t.captured("forgotten"); err != nil {
		return err
	} else {
		t.Source.Keys, t.Source.Untitled = nil, false
	}
	t.Title, t.Spec.Text, t.Forgotten, t.Queued = Erased, Erased, true, false
	return nil
}

// Asked puts a question about the task to the operator.
type Asked struct {
	Text string `json:"text"`
}

// Kind implements Body.
func (Asked) Kind() EventKind { return "task.asked" }

func (b Asked) apply(t *Task, e Event) error {
	if err := t.in("asked about", Open, InHand, Claimed); err != nil {
		return err
	}
	if t.State == Claimed {
		t.reopen(nil, e)
	}
	t.Question = &Question{e.Actor, e.Time, b.Text}
	return nil
}

// Answered ends a question. Both stay as notes, so the next brief has them.
type Answered struct {
	Text string `json:"text"`
}

// Kind implements Body.
func (Answered) Kind() EventKind { return "task.answered" }

func (b Answered) apply(t *Task, e Event) error {
	if err := cmp.Or(e.from(Operator), t.in("answered")); err != nil {
		return err
	}
	if t.Question == nil {
		return refuse("task %s has no open question: use sezwho note", t.ID)
	}
	t.note("Asked: "+t.Question.Text+"\nAnswer: "+b.Text, e)
	t.Question = nil
	return nil
}
