package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sezwho/internal/ledger"
	"sezwho/internal/model"
	"sezwho/internal/redact"
)

// digest sums up what has happened since the last one, and what is owed now. The counts come first, as a service may cut the rest.
func (d *Desk) digest(ctx context.Context, mark ledger.Mark, since time.Time) (string, error) {
	touched, touchedErr := d.Ledger.TasksTouchedSince(ctx, mark)
	waiting, waitingErr := d.Ledger.Tasks(ctx, ledger.Filter{State: model.Waiting})
	deadlines, deadlinesErr := d.Ledger.Deadlines(ctx)
	runs, runsErr := d.Ledger.RunsTouchedSince(ctx, mark)
	alarms, alarmsErr := d.Ledger.Alarms(ctx)
	if err := errors.Join(touchedErr, waitingErr, deadlinesErr, runsErr, alarmsErr); err != nil {
		return "", err
	}
	runs = slices.DeleteFunc(runs, func(r *model.Run) bool { return !r.Live() && r.EndedAt.Before(since) })
	when := func(t time.Time) string { return t.In(d.Config.Alarms.Digest.Zone).Format("Mon 2 Jan 15:04 MST") }
	lines := map[string][]string{}
	list := func(heading string, t *model.Task, note string) {
		lines[heading] = append(lines[heading], fmt.Sprintf("%s %s%s", t.ID, redact.Excerpt(t.Title), note))
	}
	const standing, due, needed, verified, accepted, claimed = "Standing alarms", "Deadlines", "Waiting for you", "Verified", "Accepted", "Claimed, not verified"
	for _, alarm := range alarms {
		if alarm.Level != model.Notice {
			lines[standing] = append(lines[standing], redact.Excerpt(alarm.WithTask()))
		}
	}
	for _, t := range deadlines {
		list(due, t, map[bool]string{false: " (due ", true: " (overdue since "}[t.Overdue(d.Now())]+when(t.Due)+")")
	}
	for _, t := range waiting {
		list(needed, t, " ("+string(t.Reason)+")")
	}
	for _, t := range touched {
		heading := map[model.State]string{model.Done: verified, model.Accepted: accepted, model.Claimed: claimed}[t.State]
		if heading != "" && !t.MovedAt.Before(since) {
			list(heading, t, "")
		}
	}
	text := fmt.Sprintf("Since %s: %d verified, %d accepted, %d only claimed.\n%s\nNow: %d waiting for you, %d with a deadline, %d standing alarms.",
		when(since), len(lines[verified]), len(lines[accepted]), len(lines[claimed]), runsInBrief(runs), len(waiting), len(deadlines), len(lines[standing]))
	sections := []string{text}
	for _, heading := range []string{standing, due, needed, verified, accepted, claimed} {
		const shown = 5
		items := lines[heading]
		if len(items) > shown {
			items = append(items[:shown], fmt.Sprintf("and %d more", len(items)-shown))
		}
		if len(items) > 0 {
			sections = append(sections, heading+":\n  "+strings.Join(items, "\n  "))
		}
	}
	return strings.Join(sections, "\n\n"), nil
}

func runsInBrief(runs []*model.Run) string {
	if len(runs) == 0 {
		return "Runs: none."
	}
	var spent Spending
	outcomes := map[string]int{}
	for _, r := range runs {
		if outcomes[cmp.Or(string(r.Report.Outcome), "running")]++; !r.Live() && r.Report.Outcome != model.NotStarted {
			spent.add(r)
		}
	}
	var counts []string
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		counts = append(counts, fmt.Sprint(outcomes[outcome], " ", outcome))
	}
	cost := "unknown"
	if spent.CostUSD != nil {
		if cost = model.InUSD.Amount(*spent.CostUSD); spent.Unknown > 0 {
			cost += fmt.Sprintf(", and unknown for %d", spent.Unknown)
		}
	}
	return fmt.Sprintf("Runs: %s. Cost: %s.", strings.Join(counts, ", "), cost)
}
