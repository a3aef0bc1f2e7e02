package run

import (
	"context"
	"slices"

	"sezwho/internal/judge"
	"sezwho/internal/model"
	"sezwho/internal/project"
)

// start is the commit in a new workspace.
type start struct {
	commit model.OID
	// of is the task whose earlier work it holds, from snapshot. Conflicts are the files of that work which it had to leave out.
	of        model.TaskID
	snapshot  model.OID
	conflicts []string
}

// baseOf fixes a task's base. If the task is to continue from its owner's last, and that one's work only waits
// to land, it goes in the base: each then lands, and is reviewed, as its own change.
func baseOf(ctx context.Context, p *project.Project, task *model.Task, agent string) (model.Base, error) {
	last, err := lastOf(ctx, p, task, agent)
	if err != nil {
		return model.Base{}, err
	} else if last.ID == task.ID {
		last = nil
	}
	return judge.FixBase(ctx, p, task, last)
}

// startOf is the base, with any unfinished work: the task's own, or else, if it is to continue, its owner's last.
func startOf(ctx context.Context, p *project.Project, task *model.Task, agent string, base model.Base) (s start, err error) {
	from, err := lastOf(ctx, p, task, agent)
	if err != nil {
		return s, err
	}
	// What a reviewer has failed must not land by way of another task.
	if !from.Work.Pending() || from.ID != task.ID && (from.Lendable() || from.HeldBack()) {
		return start{commit: base.Commit}, nil
	}
	if err := judge.WorkHere(ctx, p.Repo, from, from.Work.Snapshot); err != nil {
		return s, err
	}
	s = start{of: from.ID, snapshot: from.Work.Snapshot}
	s.commit, s.conflicts, err = judge.Continue(ctx, p.Repo, from.Work, base.Commit)
	return s, err
}

// lastOf returns the task to go on from: the one that the agent last worked on in the same plan and line of work, or else the task itself.
func lastOf(ctx context.Context, p *project.Project, task *model.Task, agent string) (*model.Task, error) {
	const recent = 500
	if task.Work.Pending() || !task.Terms.Continue || task.RejectedAt == task.Revision {
		return task, nil
	}
	runs, err := p.Ledger.Runs(ctx, recent)
	for _, run := range slices.Backward(runs) {
		if run.Duty != model.Working || run.Snapshot == "" || run.Agent != agent && run.StandsInFor != agent {
			continue
		}
		last, err := p.Ledger.Task(ctx, run.Task)
		if err != nil {
			return nil, err
		} else if last.Slot.Plan == task.Slot.Plan && last.Origin.Target == task.Origin.Target && last.State != model.Cancelled {
			return last, nil
		}
	}
	return task, err
}
