package model

import (
	"cmp"
	"time"
)

// A schedule's subject holds how far its slots are accounted for. Each slot that fires is a subject too, so that the fold refuses it twice.
const (
	ScheduleNoun Noun = "schedule"
	SlotNoun     Noun = "slot"
)

// ScheduleName is a schedule's key in the settings.
type ScheduleName string

// Subject is the subject of the schedule's events.
func (n ScheduleName) Subject() Subject { return ScheduleNoun.Subject(string(n)) }

// Slot is the subject of one of the schedule's times.
func (n ScheduleName) Slot(at time.Time) Subject {
	return SlotNoun.Subject(string(n) + "@" + at.UTC().Format(time.RFC3339))
}

// Schedule is what has become of a schedule's slots.
type Schedule struct {
	Name ScheduleName `json:"name"`
	// Timing names the settings that Through was reached under. It is empty once the schedule is removed.
	Timing string `json:"timing"`
	// Through is the time up to which every slot has fired or is recorded as missed.
	Through time.Time `json:"through"`
	// Furthest is the latest slot that has fired, which is past Through once the clock has gone back.
	Furthest time.Time `json:"furthest,omitzero"`
	// CaughtUp counts the slots that are both Missed and Fired.
	Fired    int `json:"fired"`
	Missed   int `json:"missed"`
	CaughtUp int `json:"caught_up"`
	// Owed is a missed slot that is yet to be caught up.
	Owed time.Time `json:"owed,omitzero"`
	// Punctual is the position in the ledger of the last slot that fired in time.
	Punctual int64 `json:"punctual,omitempty"`
	// Misses has the last few, oldest first.
	Misses []Miss `json:"misses,omitempty"`
	// FollowUp is a longer run that a wake has asked for, and that has yet to start.
	FollowUp  *FollowUpAsked `json:"follow_up,omitempty"`
	Conflicts []Conflict     `json:"conflicts,omitempty"`
}

// Active implements Record.
func (s *Schedule) Active() bool { return s.Timing != "" }

type scheduleChange interface {
	Body
	apply(*Schedule, Event) error
}

// Fold applies the schedule's next event, as Task.Fold does.
func (s *Schedule) Fold(e Event) error {
	return fold[scheduleChange](s, &s.Conflicts, e, &Timed{}, &Woken{}, &SlotsMissed{}, &FollowUpAsked{}, &FollowedUp{})
}

// Timed starts the count of slots from a time: for a new or changed schedule, or a clock that has gone back.
type Timed struct {
	Timing string    `json:"timing"`
	From   time.Time `json:"from"`
}

// Kind implements Body.
func (Timed) Kind() EventKind { return "schedule.timed" }

func (b Timed) apply(s *Schedule, e Event) error {
	if err := e.from(Sezwho); err != nil {
		return err
	}
	if s.Timing, s.Through, s.Owed = b.Timing, b.From, (time.Time{}); !s.Active() {
		s.FollowUp = nil
	}
	return nil
}

// Woken is written with the start of a slot's run.
type Woken struct {
	Slot time.Time `json:"slot"`
	Run  RunID     `json:"run"`
}

// Kind implements Body.
func (Woken) Kind() EventKind { return "schedule.woken" }

func (b Woken) apply(s *Schedule, e Event) error {
	if err := e.from(Sezwho); err != nil {
		return err
	}
	if b.Slot.Equal(s.Owed) {
		s.CaughtUp++
	} else {
		s.Through, s.Punctual = b.Slot, e.Lamport
	}
	if s.Owed, s.Fired = (time.Time{}), s.Fired+1; b.Slot.After(s.Furthest) {
		s.Furthest = b.Slot
	}
	return nil
}

// Hindrance is why slots did not fire.
type Hindrance string

// Unwatched means that no sezwho was looking at the time, Busy that the schedule's own wake was going, and Crowded another's.
const (
	Unwatched Hindrance = "unwatched"
	Busy      Hindrance = "busy"
	Crowded   Hindrance = "other_wake"
	Halted    Hindrance = "stop"
)

// SlotsMissed records consecutive slots that did not fire in time.
type SlotsMissed struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Count int       `json:"count"`
	Why   Hindrance `json:"why"`
	// CatchUp is set if the last of them is still to fire, late.
	CatchUp bool `json:"catch_up,omitempty"`
}

// Miss is SlotsMissed with its place in the ledger, which a step of the clock cannot move.
type Miss struct {
	SlotsMissed
	Position int64 `json:"position"`
}

// Kind implements Body.
func (SlotsMissed) Kind() EventKind { return "schedule.missed" }

func (b SlotsMissed) apply(s *Schedule, e Event) error {
	const kept = 10
	if err := e.from(Sezwho); err != nil {
		return err
	}
	if last := len(s.Misses) - 1; last >= 0 && s.Misses[last].Why == b.Why && s.Misses[last].Position > s.Punctual {
		m := &s.Misses[last]
		m.Last, m.Count, m.CatchUp, m.Position = b.Last, m.Count+b.Count, b.CatchUp, e.Lamport
	} else {
		s.Misses = append(s.Misses[max(0, len(s.Misses)+1-kept):], Miss{b, e.Lamport})
	}
	if s.Through, s.Missed, s.Owed = b.Last, s.Missed+b.Count, (time.Time{}); b.CatchUp {
		s.Owed = b.Last
	}
	return nil
}

// FollowUpAsked is a wake's request for one longer run after it. A later request takes its place.
type FollowUpAsked struct {
	Run RunID  `json:"run"`
	Why string `json:"why,omitempty"`
}

// Kind implements Body.
func (FollowUpAsked) Kind() EventKind { return "schedule.follow_up_asked" }

func (b FollowUpAsked) apply(s *Schedule, _ Event) error {
	s.FollowUp = &b
	return nil
}

// FollowedUp is written with the start of the run that was asked for. With no Run, the request is dropped.
type FollowedUp struct {
	Run RunID `json:"run"`
}

// Kind implements Body.
func (FollowedUp) Kind() EventKind { return "schedule.followed_up" }

func (FollowedUp) apply(s *Schedule, e Event) error {
	if err := e.from(Sezwho); err != nil {
		return err
	} else if s.FollowUp == nil {
		return refuse("no wake of %s has asked for a longer run", s.Name)
	}
	s.FollowUp = nil
	return nil
}

// Firing is the state of one slot.
type Firing struct {
	Run       RunID      `json:"run"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
}

// Active implements Record.
func (*Firing) Active() bool { return false }

type firingChange interface {
	Body
	apply(*Firing, Event) error
}

// Fold applies the slot's next event, as Task.Fold does.
func (f *Firing) Fold(e Event) error { return fold[firingChange](f, &f.Conflicts, e, &Fired{}) }

// Fired gives a slot its one run.
type Fired struct {
	Run RunID `json:"run"`
}

// Kind implements Body.
func (Fired) Kind() EventKind { return "slot.fired" }

func (b Fired) apply(f *Firing, e Event) error {
	if err := e.from(Sezwho); err != nil || f.Run != "" {
		return cmp.Or(err, refuse("%s has fired already, as run %s", e.Subject, f.Run))
	}
	f.Run = b.Run
	return nil
}

// Wake says what started a run that has no task.
type Wake struct {
	Schedule ScheduleName `json:"schedule"`
	// Slot is zero for a follow-up, and for a wake that a person started.
	Slot time.Time `json:"slot,omitzero"`
	// FollowUp is the request that this run answers.
	FollowUp *FollowUpAsked `json:"follow_up,omitempty"`
}
