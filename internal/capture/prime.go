package capture

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sezwho/internal/cue"
	"sezwho/internal/model"
	"sezwho/internal/redact"
)

// PrimerSize bounds a primer's text, in bytes.
const PrimerSize = 4000

// Primer is what an agent should know when it starts, or has lost its context.
type Primer struct {
	// Text is for the agent, and is empty if there is nothing to tell.
	Text       string  `json:"text"`
	Rules      Section `json:"rules"`
	Asks       Section `json:"asks"`
	Promises   Section `json:"promises"`
	FailedRuns Section `json:"failed_runs"`
}

// Section has as many of its kind as fit, newest first.
type Section struct {
	Total int    `json:"total"`
	Items []Line `json:"items"`
}

// Line is one task in a primer.
type Line struct {
	ID    model.TaskID `json:"id"`
	Title string       `json:"title"`
	// Note is a few words on where it stands.
	Note string `json:"note"`
}

func (l Line) String() string {
	if l.Note == "" {
		return fmt.Sprintf("- %s: %s\n", l.ID, l.Title)
	}
	return fmt.Sprintf("- %s (%s): %s\n", l.ID, l.Note, l.Title)
}

// Prime gathers the standing rules, open asks, promises and failed runs.
func (r *Recorder) Prime(ctx context.Context) (p Primer, err error) {
	const most = 40
	for kind, section := range map[model.TaskKind]*Section{model.Rule: &p.Rules, model.Ask: &p.Asks, model.Promise: &p.Promises} {
		tasks, total, err := r.Ledger.Owed(ctx, kind, most)
		if err != nil {
			return p, err
		}
		section.Total = total
		for _, t := range tasks {
			if t.Forgotten && kind == model.Rule || t.Untrusted != "" {
				section.Total--
				continue
			}
			section.Items = append(section.Items, r.line(t, r.standing(t)))
		}
	}
	slices.SortStableFunc(p.Promises.Items, func(a, b Line) int { return cmp.Compare(b.Note, a.Note) })
	if p.FailedRuns, err = r.failedRuns(ctx); err != nil {
		return p, err
	}
	p.write()
	return p, nil
}

func (r *Recorder) line(t *model.Task, note string) Line {
	return Line{t.ID, redact.Excerpt(r.Title(t)), note}
}

func (r *Recorder) standing(t *model.Task) string {
	switch stall := t.Stall(r.Now()); {
	case t.Held:
		return "on hold"
	case t.Question != nil:
		return "waits for the person's answer"
	case t.Overdue(r.Now()):
		return "overdue"
	case !t.Due.IsZero():
		return "due " + t.Due.In(r.Now().Location()).Format("2006-01-02 15:04")
	case stall != "":
		return strings.ReplaceAll(string(stall), "_", " ")
	case t.Kind == model.Rule:
		return ""
	}
	return "in hand"
}

// failedRuns has the tasks whose last run failed, and that nobody has dealt with since.
func (r *Recorder) failedRuns(ctx context.Context) (s Section, err error) {
	const recent = 100
	runs, err := r.Ledger.Runs(ctx, recent)
	seen, woken := map[model.TaskID]bool{}, map[model.ScheduleName]bool{}
	for _, run := range slices.Backward(runs) {
		if run.Wake != nil && !run.Live() && !woken[run.Wake.Schedule] {
			if woken[run.Wake.Schedule] = true; run.WentWrong() {
				s.Total++
				s.Items = append(s.Items, Line{model.TaskID(run.ID), "The last wake of " + string(run.Wake.Schedule), redact.Excerpt(cmp.Or(run.Why, string(run.Report.Outcome)))})
			}
		}
		if seen[run.Task] || run.Duty != model.Working {
			continue
		}
		seen[run.Task] = true
		if run.Verdict == model.Pass || run.Verdict == "" && (run.Report.Outcome == "" || run.Report.Outcome == model.Finished) {
			continue
		}
		task, err := r.Ledger.Task(ctx, run.Task)
		if err != nil {
			return s, err
		} else if task.State == model.Open || task.State == model.Waiting {
			s.Total++
			s.Items = append(s.Items, r.line(task, fmt.Sprintf("run %s: %s", run.ID, redact.Excerpt(cmp.Or(run.Why, string(run.Report.Outcome))))))
		}
	}
	return s, err
}

// write gives each section a line in turn until the room is gone, so that no kind crowds out another.
func (p *Primer) write() {
	const (
		opening = cue.Mark + " What is on record for this project.\n"
		closing = "\nDo not start on these unless the person wants it, but do mention any that bear on their request. `sezwho show ID` has the whole text. " + howToClaim
		// framing is room enough for a section's heading and its count of the rest.
		framing = 120
	)
	sections := []struct {
		*Section
		heading, more string
		shown         int
	}{
		{Section: &p.Rules, heading: "Standing rules, to keep", more: "list --kind rule"},
		{Section: &p.Asks, heading: "Open asks", more: "list --kind ask"},
		{Section: &p.Promises, heading: "Promises to keep", more: "list --kind promise"},
		{Section: &p.FailedRuns, heading: "Failed runs", more: "runs"},
	}
	room := PrimerSize - len(opening) - len(closing) - len(sections)*framing
	for fitted := true; fitted; {
		fitted = false
		for i, s := range sections {
			if s.shown < len(s.Items) && len(s.Items[s.shown].String()) <= room {
				room -= len(s.Items[s.shown].String())
				sections[i].shown, fitted = s.shown+1, true
			}
		}
	}
	var text strings.Builder
	for _, s := range sections {
		if s.Items = append([]Line{}, s.Items[:s.shown]...); s.Total == 0 {
			continue
		}
		text.WriteString("\n" + s.heading + ":\n")
		for _, line := range s.Items {
			text.WriteString(line.String())
		}
		if s.Total > s.shown {
			fmt.Fprintf(&text, "and %d more: `sezwho %s`\n", s.Total-s.shown, s.more)
		}
	}
	if p.Total() > p.Rules.Total {
		p.Text = opening + text.String() + closing
	} else if p.Total() > 0 {
		p.Text = opening + strings.TrimRight(text.String(), "\n")
	}
}

// Total counts all that there is to tell.
func (p *Primer) Total() int {
	return p.Rules.Total + p.Asks.Total + p.Promises.Total + p.FailedRuns.Total
}
