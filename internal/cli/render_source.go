package cli

import (
	"cmp"
	"fmt"

	"sezwho/internal/desk"
	"sezwho/internal/model"
	"sezwho/internal/screen"
)

// source sets a captured task, and any question about it, beside what was really said.
func (a *app) source(t desk.TaskView, how depth) {
	if s := t.Source; s != nil {
		rows := []row{{screen.Plain.Of(fmt.Sprintf("%s, in a session with %s", a.when(s.At), s.Agent))}}
		if s.Message != nil {
			rows[0] = append(rows[0], screen.Dim.Of(fmt.Sprintf(" (message %s)", *s.Message)))
		}
		if s.Excerpt != t.Title {
			rows = append(rows, row{screen.Plain.Of("“" + s.Excerpt + "”")})
		}
		if !s.Verified {
			rows = append(rows, row{screen.Yellow.Of("unverified: no hook brought it, so it is inferred")})
		} else if s.Inferred {
			rows = append(rows, row{screen.Yellow.Of("inferred: extraction at the hook did not find it")})
		}
		if how == whole {
			rows = append(rows, row{screen.Dim.Of(s.Pointer.Location)})
		}
		a.out.Field("Said", rows...)
	}
	a.field("Stalled", stallWords(t.Stalled))
	if c := t.Cancellation; c != nil && c.Message != nil {
		a.field("Cancelled", fmt.Sprintf("by message %s, which %s", *c.Message, map[model.CancelProof]string{model.NamedIt: "named it", model.Confirmation: "said yes to that"}[c.Proof]))
	}
	if q := t.Question; q != nil {
		a.out.Field("Question", screen.Rows(screen.Cyan, cmp.Or(q.By.Name, "An agent")+" asks: "+q.Text)...)
	}
}

// capturedSteps is for a task that no run may take, or that has a question.
func capturedSteps(t desk.TaskView) []step {
	switch {
	case t.Question != nil:
		return []step{{"answer ID TEXT", "let it go on"}}
	case t.State != model.Open || t.Held:
		return nil
	case t.Kind == model.Rule:
		return []step{{"coverage", "see whether a check or gate enforces it"}, {"cancel ID", "if it no longer holds"}}
	case t.Item != nil && t.Item.RepliedAt == nil && !t.Queued:
		return []step{{"reply ID", "write back, from stdin or --file"}, {"queue ID", "let an agent do it unattended"}, {"cancel ID", "if nothing is owed"}}
	case t.Kind != model.PlainTask && !t.Queued:
		return []step{{"queue ID", "let an agent do it unattended"}, {"claim ID", "if it has been done"}, {"cancel ID", "if it is no longer wanted"}}
	}
	return nil
}
