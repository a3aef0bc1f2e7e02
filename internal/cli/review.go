package cli

import (
	"context"
	"fmt"
	"strings"

	"sezwho/internal/desk"
	"sezwho/internal/model"
	"sezwho/internal/screen"
)

// reviewLines is how much of a diff is shown before a person asks for the rest.
const reviewLines = 150

const retryPrompt = "What should it do differently? "

// attended reports whether there is a person to put a question to.
func (a *app) attended() bool {
	return !a.json && a.out.Terminal && screen.Keyboard{File: a.Stdin}.Present()
}

func (a *app) canReview(task desk.TaskView) bool {
	needsLook := task.Reason == model.NoProof || task.Reason == model.SelfTested || task.Reason == model.TestsChanged
	return needsLook && task.Branch != nil && a.attended()
}

func hasDiff(task desk.TaskView) bool { return task.Work != nil && len(task.Work.Changes) > 0 }

// glance shows the start of a task's diff. It is bounded in bytes too, since one line can be a whole bundle.
func (a *app) glance(ctx context.Context, d *desk.Desk, task desk.TaskView, lines int) error {
	const bytesALine = 200
	if !hasDiff(task) {
		return nil
	}
	text, cut, err := d.Diff(ctx, task.Patch(), lines*bytesALine)
	if err != nil {
		return err
	}
	rest, err := a.out.Diff(strings.NewReader(text), lines)
	if cut || rest > 0 {
		a.out.Line(screen.Yellow.Of("… there is more: press d for all of it"))
	}
	a.out.Line()
	return err
}

// option is a key, and what it does.
type option struct {
	key   rune
	label string
}

// pick returns the key of one of the options, or 0 if the person gave up. It shows the whole diff when asked.
func (a *app) pick(ctx context.Context, d *desk.Desk, task desk.TaskView, acts []option, exits ...option) (rune, error) {
	if hasDiff(task) {
		acts = append(acts, option{'d', "whole diff"})
	}
	var line row
	var choices []rune
	for _, o := range append(acts, exits...) {
		choices = append(choices, o.key)
		line = append(line, screen.Cyan.Strong().Of(strings.Replace(string(o.key), "\r", "Enter", 1)), screen.Plain.Of(" "+o.label+"   "))
	}
	for keys := (screen.Keyboard{File: a.Stdin}); ; {
		// A key that was pressed twice must not decide on work that nobody has seen.
		keys.Forget()
		a.out.Line()
		a.out.Line(line...)
		if key := keys.Key(ctx, string(choices)); key != 'd' {
			return key, nil
		} else if err := a.showPatch(ctx, d, task.Patch()); err != nil {
			return 0, err
		}
	}
}

// review shows waiting work and acts on one key. It reports whether to run the task again.
func (a *app) review(ctx context.Context, d *desk.Desk, task desk.TaskView) (again bool, err error) {
	a.out.Line()
	if err := a.glance(ctx, d, task, reviewLines); err != nil {
		return false, err
	}
	a.task(task, inReview)
	for {
		key, err := a.pick(ctx, d, task, []option{{'a', "accept and merge"}, {'r', "reject"}, {'t', "try again"}}, option{'\r', "decide later"})
		switch key {
		case 'a':
			return false, a.acceptAndMerge(ctx, d, task)
		case 'r':
			return false, a.rejectTask(ctx, d, task.ID, "")
		case 't':
			if note, ok := (screen.Keyboard{File: a.Stdin}).Ask(a.out, retryPrompt); ok {
				_, err := d.Retry(ctx, task.ID, note)
				return err == nil, err
			}
		default:
			a.nextSteps(task)
			return false, err
		}
	}
}

func (a *app) acceptAndMerge(ctx context.Context, d *desk.Desk, task desk.TaskView) error {
	if err := d.Accept(ctx, task.ID, ""); err != nil {
		return err
	}
	a.voice.Done()
	a.out.Line(screen.Green.Strong().Of("✓ Accepted"), screen.Plain.Of(fmt.Sprintf(" %s onto %s.", task.ID, task.Target)))
	origin, err := d.Origin(ctx)
	if err == nil && origin.Target != task.Target {
		a.out.Text(screen.Plain, "You have switched branches since the task was added. Switch back, then: sezwho merge")
		return nil
	}
	return a.mergeWork(ctx, d)
}
