package model

import (
	"slices"
	"time"
)

// PlanNoun is the subject of a plan. Its unreleased tasks are there alone, so nothing that shows tasks can show them.
const PlanNoun Noun = "plan"

// Subject is the subject of the plan's events.
func (n PlanName) Subject() Subject { return PlanNoun.Subject(string(n)) }

// Slot is a task's place in a plan.
type Slot struct {
	Plan  PlanName `json:"plan"`
	Key   Key      `json:"key"`
	Phase string   `json:"phase"`
}

// Plan is an outline, and how far it has been released.
type Plan struct {
	Name PlanName `json:"name"`
	Applied
	// By last applied it. A release carries out their instruction.
	By Actor `json:"by"`
	// Elsewhere is set if that was in another clone, which alone releases the phases.
	Elsewhere MachineID  `json:"elsewhere,omitempty"`
	StartedAt time.Time  `json:"started_at"`
	Released  []Release  `json:"released,omitempty"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
}

// ReleaseOf returns a phase's release, or nil.
func (p *Plan) ReleaseOf(phase string) *Release {
	if i := slices.IndexFunc(p.Released, func(r Release) bool { return r.Phase == phase }); i >= 0 {
		return &p.Released[i]
	}
	return nil
}

// Unreleased lists the phases that are still to come.
func (p *Plan) Unreleased() []Phase {
	return slices.DeleteFunc(slices.Clone(p.Outline.Phases), func(phase Phase) bool { return p.ReleaseOf(phase.Name) != nil })
}

// Due is when time alone releases a phase, or the zero time if it never does.
func (p *Plan) Due(phase Phase) time.Time {
	if phase.After > 0 {
		return p.StartedAt.Add(time.Duration(phase.After))
	}
	return phase.At
}

// Deadline is when the plan's agents must have ended, or the zero time.
func (p *Plan) Deadline() time.Time {
	if p.Outline.TimeLimit == 0 {
		return time.Time{}
	}
	return p.StartedAt.Add(time.Duration(p.Outline.TimeLimit))
}

// Ended reports whether the plan's time limit has passed.
func (p *Plan) Ended(now time.Time) bool { return !p.Deadline().IsZero() && !now.Before(p.Deadline()) }

// NextRelease returns the phase to release now, or nil. Tasks are the plan's.
func (p *Plan) NextRelease(tasks []*Task, now time.Time) *Release {
	coming := p.Unreleased()
	switch {
	case len(coming) == 0 || p.Elsewhere != "":
		return nil
	case len(p.Released) == 0 || slices.ContainsFunc(coming, func(phase Phase) bool { return !p.Due(phase).IsZero() && !now.Before(p.Due(phase)) }):
		return &Release{Phase: coming[0].Name}
	case !slices.ContainsFunc(tasks, func(t *Task) bool { return !t.Closed() || t.State == Done && !t.Proven() }):
		return &Release{Phase: coming[0].Name, Early: true}
	}
	return nil
}

type planChange interface {
	Body
	apply(*Plan, Event) error
}

// Fold applies the plan's next event, as Task.Fold does.
func (p *Plan) Fold(e Event) error {
	return fold[planChange](p, &p.Conflicts, e, &Applied{}, &Release{})
}

// Applied sets what a plan says.
type Applied struct {
	Outline Outline `json:"outline"`
	// Digest is of the outline as it was written.
	Digest Hash `json:"digest"`
	// Path is the file that it came from.
	Path string `json:"path"`
	// Unseen are the paths that the sandbox keeps from agents: that file, the reference products and the hidden folders.
	Unseen []string `json:"unseen,omitempty"`
	// Branch was current when it was first applied.
	Branch string `json:"branch,omitempty"`
	// Private is the key of the exact profiles in the private store, if the redactor had to change them.
	Private string `json:"private,omitempty"`
}

// Kind implements Body.
func (Applied) Kind() EventKind { return "plan.applied" }

func (b Applied) apply(p *Plan, e Event) error {
	if err := e.from(Operator); err != nil {
		return err
	}
	if p.Applied, p.By, p.Elsewhere = b, e.Actor, e.Elsewhere; p.StartedAt.IsZero() {
		p.StartedAt = e.Time
	}
	return nil
}

// Release lets agents learn of a phase.
type Release struct {
	Phase string `json:"phase"`
	// Early means that all before it was verified.
	Early bool      `json:"early,omitempty"`
	At    time.Time `json:"at,omitzero"`
}

// Kind implements Body.
func (Release) Kind() EventKind { return "plan.phase_released" }

func (b Release) apply(p *Plan, e Event) error {
	if err := e.from(Sezwho); err != nil {
		return err
	} else if !slices.ContainsFunc(p.Unreleased(), func(phase Phase) bool { return phase.Name == b.Phase }) {
		return refuse("plan %s has no phase %s to release", p.Name, b.Phase)
	}
	b.At = e.Time
	p.Released = append(p.Released, b)
	return nil
}
