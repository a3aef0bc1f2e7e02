package model

import (
	"cmp"
	"strings"
	"time"
)

// AlarmNoun is the subject of a condition that needs a person.
const AlarmNoun Noun = "alarm"

// AlarmID names the condition, so that it is raised once however often it is seen.
type AlarmID string

// Subject is the subject of the alarm's events.
func (id AlarmID) Subject() Subject { return AlarmNoun.Subject(string(id)) }

// Alarm is a condition that needs a person, until it ends.
type Alarm struct {
	ID AlarmID `json:"id"`
	Raised
	Standing  bool       `json:"standing"`
	RaisedAt  time.Time  `json:"raised_at"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
}

type alarmChange interface {
	Body
	apply(*Alarm, Event) error
}

// Fold applies the alarm's next event, as Task.Fold does.
func (a *Alarm) Fold(e Event) error {
	return fold[alarmChange](a, &a.Conflicts, e, &Raised{}, &AlarmCleared{})
}

// Raised starts an alarm, or gives a standing one new words.
type Raised struct {
	Text  string `json:"text"`
	Level Level  `json:"level"`
	// Task is the one that it is about, if any.
	Task TaskID `json:"task,omitempty"`
}

// WithTask is the text, with the task's id unless it has that already.
func (b Raised) WithTask() string {
	if strings.Contains(b.Text, string(b.Task)) {
		return b.Text
	}
	return "task " + string(b.Task) + ": " + b.Text
}

// Level is how loud an alarm is. All are sent to the operator.
type Level string

// Only Alarming makes a command exit 1. A Notice is not repeated after each command, and its end is not announced.
const (
	Alarming Level = ""
	Warning  Level = "warning"
	Notice   Level = "notice"
)

const alarming = "alarm"

// String spells out Alarming, which is the zero value so that nothing is quiet by oversight.
func (l Level) String() string { return cmp.Or(string(l), alarming) }

// Label is the level as the first word of a sentence.
func (l Level) Label() string { return strings.ToUpper(l.String()[:1]) + l.String()[1:] }

// Loudness orders levels. One from a newer release counts as Alarming.
func (l Level) Loudness() int { return map[Level]int{Warning: -1, Notice: -2}[l] }

// MarshalText implements encoding.TextMarshaler.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Level) UnmarshalText(text []byte) error {
	if *l = Level(text); *l == alarming {
		*l = Alarming
	}
	return nil
}

// Kind implements Body.
func (Raised) Kind() EventKind { return "alarm.raised" }

func (b Raised) apply(a *Alarm, e Event) error {
	if err := e.from(Sezwho); err != nil {
		return err
	}
	if !a.Standing {
		a.RaisedAt = e.Time
	}
	a.Raised, a.Standing = b, true
	return nil
}

// AlarmCleared records that the condition has ended.
type AlarmCleared struct{}

// Kind implements Body.
func (AlarmCleared) Kind() EventKind { return "alarm.cleared" }

func (AlarmCleared) apply(a *Alarm, e Event) error {
	if err := e.from(Sezwho); err != nil {
		return err
	}
	a.Standing = false
	return nil
}
