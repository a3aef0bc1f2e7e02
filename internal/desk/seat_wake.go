package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

const errNoTask = model.Misuse("a wake has no task of its own: name one of those that sezwho list prints")

// AboutTask is what a wake says of one of the tasks that it may see.
type AboutTask struct {
	ID model.TaskID `json:"id"`
	Statement
}

// Owing lists the inbox items and deadlines that a wake may see.
func (s *Seat) Owing(ctx context.Context, _ struct{}) ([]TaskView, error) {
	items, err := s.Project.Ledger.FromInboxes(ctx)
	deadlines, deadlinesErr := s.Project.Ledger.Deadlines(ctx)
	if err := cmp.Or(s.may("list", model.Waking), err, deadlinesErr); err != nil {
		return nil, err
	}
	views := []TaskView{}
	for _, t := range append(items, slices.DeleteFunc(deadlines, func(t *model.Task) bool { return t.Item != nil })...) {
		if !Readable(t) || !Owed(t) {
			continue
		}
		view, err := s.showMarked(ctx, t)
		if view.Runs = nil; err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return views, nil
}

// WakeTask returns a task that this wake may see: an inbox's item that may reach an unattended run, or a task with a deadline.
func (s *Seat) WakeTask(ctx context.Context, id model.TaskID) (*model.Task, error) {
	if err := s.may("naming another task", model.Waking); err != nil {
		return nil, err
	} else if id == "" {
		return nil, errNoTask
	}
	task, err := s.Project.Ledger.Task(ctx, id)
	if _, unknown := errors.AsType[*ledger.LookupError](err); unknown {
		return nil, model.Misuse(err.Error() + ": sezwho list has the ids")
	} else if err == nil && (!Readable(task) || task.Item == nil && task.Due.IsZero()) {
		return nil, model.Forbidden(fmt.Sprintf("task %s is not for this wake: sezwho list has those that are", task.ID))
	}
	return task, err
}

func (s *Seat) showMarked(ctx context.Context, task *model.Task) (TaskView, error) {
	view, err := s.show(ctx, task.ID)
	if view.Item == nil || err != nil {
		return view, err
	}
	paths, _ := s.Project.UnpackItem(task, s.Copy.Items())
	if view.Item.Attachments = orEmpty(paths); !task.Item.Trusted {
		view.Item.SenderName = nil
		view.Title, view.Text = "An untrusted item from the inbox "+string(task.Item.Inbox), Marked(task.Item, view.Text)
	}
	return view, err
}

// ShowTask is Show, for a wake.
func (s *Seat) ShowTask(ctx context.Context, id model.TaskID) (TaskView, error) {
	task, err := s.WakeTask(ctx, id)
	if err != nil {
		return TaskView{}, err
	}
	return s.showMarked(ctx, task)
}

// NoteTask is Note, for a wake.
func (s *Seat) NoteTask(ctx context.Context, about AboutTask) (TaskView, error) {
	task, err := s.WakeTask(ctx, about.ID)
	if err == nil {
		task, err = s.desk().Note(ctx, task.ID, about.Note)
	}
	if err != nil {
		return TaskView{}, err
	}
	return s.showMarked(ctx, task)
}

// ClaimTask records a wake's word that it has dealt with a task. That makes it claimed, and never done.
func (s *Seat) ClaimTask(ctx context.Context, about AboutTask) (Answer, error) {
	task, err := s.WakeTask(ctx, about.ID)
	switch {
	case err != nil:
		return Answer{}, err
	case len(task.Spec.Checks)+len(task.Spec.Evidence) > 0:
		return Answer{}, model.Refusal(fmt.Sprintf("task %s has checks, so it is judged in a run of its own: leave a note with sezwho note %[1]s TEXT", task.ID))
	case task.Queued || task.Slot.Plan != "":
		return Answer{}, model.Refusal(fmt.Sprintf("task %s is queued or planned, so it gets a run of its own: leave a note with sezwho note %[1]s TEXT", task.ID))
	case len(about.Evidence) > 0:
		return Answer{}, model.Misuse("a wake's claim takes no evidence: say what you did with --note")
	}
	d := s.desk()
	lease := model.Lease{ID: NewLease(), Owner: s.Agent, Until: d.until(0)}
	task, err = d.change(ctx, task.ID, func(tx *ledger.Tx, task *model.Task) (model.Body, error) {
		taken := model.Taken{Lease: lease, Again: task.State == model.Claimed}
		return model.Claim{Lease: lease.ID, Note: about.Note, Unchecked: true}, cmp.Or(Startable(ctx, tx.View, task), tx.Append(ctx, d.Actor, task.ID.Subject(), taken))
	})
	if err != nil {
		return Answer{}, err
	}
	view, err := s.showMarked(ctx, task)
	return Answer{view, ClaimVerdict{Text: "The task has no check, so this is only a claim, and not done."}}, err
}

// FollowUp asks for one longer run after this wake. The request is in the ledger, so it outlives a crash.
func (s *Seat) FollowUp(ctx context.Context, why string) (model.FollowUpAsked, error) {
	asked := model.FollowUpAsked{Run: s.Run, Why: why}
	switch {
	case s.Wake == nil:
		return asked, s.may("follow-up", model.Waking)
	case s.Wake.FollowUp != nil:
		return asked, model.Forbidden("this is the longer run, and it cannot ask for another: leave the rest to the next wake")
	case s.Project.Config.Schedules[s.Wake.Schedule].FollowUp == nil:
		return asked, model.Forbidden(fmt.Sprintf("the schedule %s has no follow_up, so there is no longer run to ask for", s.Wake.Schedule))
	case len(why) > 4000:
		return asked, model.Misuse("the reason is over 4,000 bytes: leave the detail in a file")
	}
	return asked, s.Project.Ledger.Append(ctx, s.desk().Actor, s.Wake.Schedule.Subject(), asked)
}
