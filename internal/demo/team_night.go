package demo

import (
	"context"

	"sezwho/internal/desk"
	"sezwho/internal/judge"
	"sezwho/internal/model"
	"sezwho/internal/run"
)

// Night has a scripted agent do three tasks that sezwho cannot call done, so that the page has a morning review.
func (t *Team) Night(ctx context.Context, d *desk.Desk, options run.Options) (err error) {
	options.Attempts, options.Foresee = 1, func(*judge.Case) {}
	for _, chore := range []struct{ text, check, agent string }{
		{"Say in a README how to start the cinema", "",
			`printf '# Cinema\n\nStart the hall with python3 hall.py, and then the kiosk with python3 kiosk.py.\n' > README.md
			sezwho claim --file README.md; echo "I wrote the README."`},
		{"Make the kiosk faster", "test -s kiosk.py",
			`echo '# Optimised.' >> kiosk.py; sezwho claim --file kiosk.py --file web.py; echo "The kiosk is now three times as fast."`},
		{"List the opening hours, Sunday's too", "grep Sunday hours.txt || { echo 'no line for Sunday'; exit 1; }",
			`echo 'Monday to Saturday, 14:00 to 23:00' > hours.txt; echo "All seven days are listed."`},
	} {
		draft := desk.Draft{Spec: model.Spec{Text: chore.text}, Priority: model.Normal}
		if chore.check != "" {
			draft.Spec.Checks = []model.Check{{Run: chore.check}}
		}
		if options.Worker, err = run.Hire(d.Config, "", chore.agent); err != nil {
			return err
		}
		task, err := d.Add(ctx, draft)
		if err != nil {
			return err
		}
		if err := run.Task(ctx, d, task.ID, options); err != nil {
			return err
		}
	}
	return nil
}
