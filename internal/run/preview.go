package run

import (
	"context"

	"sezwho/internal/desk"
	"sezwho/internal/judge"
	"sezwho/internal/model"
	"sezwho/internal/prepare"
	"sezwho/internal/proc"
)

// Preview is what a run would be given and judged by.
type Preview struct {
	Title  string                `json:"title"`
	Base   model.OID             `json:"base"`
	Branch string                `json:"branch"`
	Target string                `json:"target"`
	Setup  []string              `json:"setup"`
	Checks []model.CheckEvidence `json:"checks"`
	// Protected lists the base's files that are protected, whole or in part.
	Protected  []string `json:"protected"`
	Protection string   `json:"protection"`
	Brief      string   `json:"brief"`
}

// DryRun works out a task's first attempt. It starts nothing, moves no ref and writes no event.
func DryRun(ctx context.Context, d *desk.Desk, task *model.Task, o Options) (p Preview, err error) {
	var name string
	if o.Worker.Program != nil {
		name = o.Worker.Program.Name()
	}
	base, err := baseOf(ctx, d.Project, task, name)
	if err != nil {
		return p, err
	}
	c, err := judge.NewBench(d.Project, proc.Scope{}, "").Open(ctx, task, base.Commit)
	if err != nil {
		return p, err
	}
	recipe, err := d.Recipe()
	if err != nil {
		return p, err
	}
	files, err := d.Files(ctx, base.Commit)
	if err != nil {
		return p, err
	}
	p = Preview{Title: task.Title, Base: base.Commit, Branch: task.Origin.Branch, Target: task.Origin.Target,
		Setup: append([]string{}, prepare.Describe(recipe, files)...), Checks: c.Checks(), Protected: []string{}, Protection: c.Protection.String()}
	for _, file := range files {
		if c.Protection.Guards(file.Path) {
			p.Protected = append(p.Protected, file.Path)
		}
	}
	brief := briefing{Case: c, Task: task, Attempt: 1, Attempts: o.Attempts, Allowance: o.perRun(d, o.Worker), Room: roomIn(o.Worker.Profile.Context)}
	brief.Means = meansOf(d, o.Worker, o.Worker)
	if brief.Start, err = startOf(ctx, d.Project, task, name, base); err != nil {
		return p, err
	}
	if brief.Messages, _, err = messagesFor(ctx, d, task, name, model.Working, ""); err != nil {
		return p, err
	}
	p.Brief, err = brief.write(ctx)
	return p, err
}
