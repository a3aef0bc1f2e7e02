package serve

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sezwho/internal/desk"
	"sezwho/internal/model"
)

// watchWakes holds each schedule's slots against its runs, and its runs against what they should have left.
func watchWakes(ctx context.Context, d *desk.Desk, conditions desk.Conditions) error {
	const recent = 20
	for name, s := range d.Config.Schedules {
		state, stateErr := stateOf(ctx, d.Ledger.View, name)
		runs, err := d.Ledger.Wakes(ctx, name, recent)
		if err := cmp.Or(stateErr, err); err != nil {
			return err
		}
		for _, miss := range state.Misses {
			// A wake that overruns its next slot is the design, and STOP has an alarm of its own.
			if miss.Position > state.Punctual && (miss.Why == model.Unwatched || miss.Why == model.Crowded && s.Skip) {
				conditions[missedAlarm+model.AlarmID(name)] = missedText(d, name, miss, s.Skip)
			}
		}
		// Each kind of fault is told once, and stands until a wake of the same length goes well, or a short one that asks for no longer run.
		well, asker := map[bool]bool{}, cmp.Or(state.FollowUp, &model.FollowUpAsked{}).Run
		for _, r := range slices.Backward(runs) {
			longer := r.Wake.FollowUp != nil
			if longer {
				asker = r.Wake.FollowUp.Run
			}
			kind, text := faultOf(d, r)
			if id := wakeAlarm + model.AlarmID(name) + ":" + model.AlarmID(kind); kind != "" && !well[longer] && conditions[id].Text == "" {
				conditions[id] = model.Raised{Text: text}
			} else if kind == "" && r.Report.Outcome == model.Finished {
				well[longer] = true
				well[true] = well[true] || r.ID != asker
			}
		}
	}
	return nil
}

func missedText(d *desk.Desk, name model.ScheduleName, miss model.Miss, skipped bool) model.Raised {
	slots := "its slot of " + when(d, miss.First)
	if miss.Count > 1 {
		slots = fmt.Sprintf("%d slots, from %s to %s", miss.Count, when(d, miss.First), when(d, miss.Last))
	}
	why := map[model.Hindrance]string{model.Unwatched: "neither serve nor tick was running", model.Crowded: "another schedule's wake was going"}[miss.Why]
	raised := model.Raised{Text: fmt.Sprintf("The schedule %s missed %s: %s.", name, slots, why)}
	if !skipped {
		raised.Level, raised.Text = model.Warning, raised.Text+" The next wake makes up for it."
	}
	return raised
}

// faultOf names what went wrong with a wake, if anything. A stop is the operator's own doing.
func faultOf(d *desk.Desk, r *model.Run) (kind, text string) {
	report := r.Report
	switch {
	case r.Live() || report.Outcome == model.Stopped:
		return "", ""
	case report.Outcome != model.Finished:
		kind = cmp.Or(string(report.Cause), string(report.Outcome))
		text = "did not finish (" + strings.ReplaceAll(kind, "_", " ") + "). " + report.Detail
	case r.Verdict == model.Fail || r.Verdict == model.Unknown:
		kind, text = string(r.Verdict), "ended, but not as it should. "+r.Why
	default:
		return "", ""
	}
	return kind, fmt.Sprintf("The wake of %s on %s %s\nSee: sezwho log %s", r.Wake.Schedule, when(d, r.StartedAt), strings.TrimSpace(text), r.ID)
}
