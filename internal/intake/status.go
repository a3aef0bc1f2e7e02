package intake

import (
	"context"
	"fmt"
	"strings"

	"sezwho/internal/desk"
	"sezwho/internal/redact"
	"sezwho/internal/run"
	"sezwho/internal/watch"
)

// status is the status report, cut to what fits a phone.
func status(ctx context.Context, d *desk.Desk) (string, error) {
	report, err := watch.Survey(ctx, d, watch.Query{Starts: run.Knows})
	if err != nil {
		return "", err
	}
	states, err := States(ctx, d)
	s := report.Status
	lines := []string{fmt.Sprintf("Tasks: %d. Done: %d. Accepted: %d. Ready: %d. Running: %d.", s.Counts.Tasks, s.Counts.Done, s.Counts.Accepted, report.Next.Depth, len(s.Runs))}
	if s.Stop != nil {
		lines = append(lines, "STOP is on: "+redact.Excerpt(s.Stop.Reason))
	}
	// list adds the first few of something.
	list := func(label string, total, given int, line func(i int) string) {
		const most = 5
		shown := min(given, most)
		for i := range shown {
			lines = append(lines, label+": "+redact.Excerpt(line(i)))
		}
		if total > shown {
			lines = append(lines, fmt.Sprintf("%s: %d more", label, total-shown))
		}
	}
	task := func(t watch.TaskLine) string { return string(t.ID) + " " + t.Title }
	questions, errands := report.Steering.Questions, report.Next.Operator
	list("Alarm", len(s.Alarms), len(s.Alarms), func(i int) string { return s.Alarms[i].Text })
	list("Done but failing", s.Failing.Total, len(s.Failing.Items), func(i int) string { return task(s.Failing.Items[i]) })
	list("Running", len(s.Runs), len(s.Runs), func(i int) string { return s.Runs[i].Agent + " " + task(s.Runs[i].Task) })
	list("Question", questions.Total, len(questions.Items), func(i int) string { return string(questions.Items[i].Task.ID) + " " + questions.Items[i].Text })
	list("Waits for you", errands.Total, len(errands.Items), func(i int) string { return task(errands.Items[i].TaskLine) })
	list("Inbox", len(states), len(states), func(i int) string {
		return fmt.Sprintf("%s has %d owed, %d unanswered", states[i].Name, states[i].Owed, states[i].Unanswered)
	})
	return strings.Join(lines, "\n"), err
}
