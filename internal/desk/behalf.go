package desk

import (
	"cmp"
	"context"

	"sezwho/internal/model"
)

// AskForOwner is Ask in the name of whoever owes the task.
func (d *Desk) AskForOwner(ctx context.Context, id model.TaskID, question string) (*model.Task, error) {
	task, err := d.Ledger.Task(ctx, id)
	if err != nil {
		return nil, err
	}
	asker := &Desk{Project: d.Project, Actor: model.Actor{Role: model.Agent, Name: task.Responsible()}}
	return asker.Ask(ctx, task.ID, question)
}

// DisputeForOwner is Dispute in the name of whoever did the work.
func (d *Desk) DisputeForOwner(ctx context.Context, id model.TaskID, why string) (*model.Task, error) {
	task, err := d.Ledger.Task(ctx, id)
	if err != nil {
		return nil, err
	}
	return d.As(cmp.Or(task.Owner, cmp.Or(task.LastReview(), &model.Review{}).Of)).Dispute(ctx, task.ID, why)
}
