package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sezwho/internal/capture"
	"sezwho/internal/desk"
	"sezwho/internal/model"
)

// decisionEndpoints are what only the operator may do to a task.
func decisionEndpoints() []endpoint {
	return []endpoint{
		op("queue", "POST /tasks/{id}/queue", "Let serve start an agent on a task", operators, func(ctx context.Context, c call, _ nothing) (desk.TaskView, error) {
			task, err := c.Desk.Queue(ctx, c.task())
			return c.shown(ctx, task, err)
		}),
		op("hold", "POST /tasks/{id}/hold", "Keep a task from being run or taken, or lift that", operators, func(ctx context.Context, c call, in holding) (desk.TaskView, error) {
			task, err := c.Desk.Hold(ctx, c.task(), !in.Off, in.Note)
			return c.shown(ctx, task, err)
		}),
		op("answer", "POST /tasks/{id}/answer", "Answer a task's question", operators, func(ctx context.Context, c call, in words) (desk.TaskView, error) {
			task, err := c.Desk.Reply(ctx, c.task(), in.Text)
			return c.shown(ctx, task, err)
		}),
		op("cancel", "POST /tasks/{id}/cancel", "Close a task that is no longer wanted, and stop its run", operators, deciding((*desk.Desk).Cancel)),
		op("retry", "POST /tasks/{id}/retry", "Send waiting work back, to be continued", operators, deciding((*desk.Desk).Retry)),
		op("accept", "POST /tasks/{id}/accept", "Give your word for waiting work, and land it. It is then accepted, and not done", operators, deciding(accept)),
		op("reject", "POST /tasks/{id}/reject", "Throw a task's work out, even after it has landed", operators, deciding(reject)),

		op("split", "POST /tasks/{id}/split", "Split a captured task where each phrase starts", operators, split),
		op("join", "POST /tasks/{id}/join", "Merge captured tasks into this one", operators, join),
		op("reclassify", "POST /tasks/{id}/reclassify", "Correct what a captured task is", operators, reclassify),
		op("forget", "POST /tasks/{id}/forget", "Erase the message that a task came from", operators, func(ctx context.Context, c call, _ nothing) (capture.Forgetting, error) {
			return capture.New(c.Desk, nil).Forget(ctx, c.id)
		}),

		op("link", "POST /tasks/{id}/link", "Join a rule to what enforces it", operators, linking((*desk.Desk).Link)),
		op("unlink", "POST /tasks/{id}/unlink", "Take links off a rule", operators, linking((*desk.Desk).Unlink)),
		op("drop", "POST /tasks/{id}/drop", "Record why nothing is to enforce a rule", operators, func(ctx context.Context, c call, in words) (desk.RuleView, error) {
			rule, err := c.Desk.Drop(ctx, c.task(), in.Text)
			return c.covered(ctx, rule, err)
		}),
	}
}

type noting struct {
	Note string `json:"note,omitempty"`
}

type holding struct {
	noting
	Off bool `json:"off,omitempty"`
}

func deciding(decide byText[*desk.Desk, *model.Task]) func(context.Context, call, noting) (desk.TaskView, error) {
	return func(ctx context.Context, c call, in noting) (desk.TaskView, error) {
		task, err := decide(c.Desk, ctx, c.task(), in.Note)
		return c.shown(ctx, task, err)
	}
}

var accept byText[*desk.Desk, *model.Task] = func(d *desk.Desk, ctx context.Context, id model.TaskID, note string) (*model.Task, error) {
	return &model.Task{ID: id}, d.Accept(ctx, id, note)
}

var reject byText[*desk.Desk, *model.Task] = func(d *desk.Desk, ctx context.Context, id model.TaskID, note string) (*model.Task, error) {
	w, err := d.Reject(ctx, id, note)
	for _, other := range w.Reopened {
		d.Voice.Warn(fmt.Sprintf("task %s fails its checks without this work, and is open again", other))
	}
	return &model.Task{ID: id}, err
}

type splitting struct {
	Phrases []string `json:"phrases" jsonschema:"The first words of each later part"`
}

func split(ctx context.Context, c call, in splitting) (views []desk.TaskView, err error) {
	if len(in.Phrases) == 0 {
		return nil, model.Misuse("give phrases: the first words of each later part")
	}
	parts, err := capture.New(c.Desk, nil).Split(ctx, c.task(), in.Phrases)
	for _, id := range parts {
		view, failed := c.Desk.Show(ctx, id)
		views, err = append(views, view), cmp.Or(err, failed)
	}
	return views, err
}

type joining struct {
	Tasks []model.TaskID `json:"tasks"`
}

func join(ctx context.Context, c call, in joining) (desk.TaskView, error) {
	if len(in.Tasks) == 0 {
		return desk.TaskView{}, model.Misuse("give tasks: the ids of those to merge into this one")
	}
	id, err := capture.New(c.Desk, nil).Join(ctx, slices.Insert(in.Tasks, 0, c.task()))
	return c.shown(ctx, &model.Task{ID: id}, err)
}

type classing struct {
	Kind model.TaskKind `json:"kind" jsonschema:"ask, rule, decision, promise, or none for what was no request"`
}

func reclassify(ctx context.Context, c call, in classing) (desk.TaskView, error) {
	const none = "none"
	kind, err := oneOf("kind", cmp.Or(in.Kind, "absent"), model.Ask, model.Rule, model.Decision, model.Promise, none)
	if err != nil {
		return desk.TaskView{}, err
	} else if kind == none {
		kind = ""
	}
	id, err := capture.New(c.Desk, nil).Reclassify(ctx, c.id, kind)
	return c.shown(ctx, &model.Task{ID: id}, err)
}

type links struct {
	Checks []string `json:"checks,omitempty"`
	Gates  []string `json:"gates,omitempty"`
	Tasks  []string `json:"tasks,omitempty"`
}

func linking(act func(*desk.Desk, context.Context, model.TaskID, []model.Link) (*model.Task, error)) func(context.Context, call, links) (desk.RuleView, error) {
	return func(ctx context.Context, c call, in links) (desk.RuleView, error) {
		var all []model.Link
		for i, names := range [][]string{in.Checks, in.Gates, in.Tasks} {
			for _, name := range names {
				all = append(all, model.Link{To: []model.LinkKind{model.ToCheck, model.ToGate, model.ToTask}[i], Name: name})
			}
		}
		if all == nil {
			return desk.RuleView{}, model.Misuse("give checks, gates or tasks")
		}
		rule, err := act(c.Desk, ctx, c.task(), all)
		return c.covered(ctx, rule, err)
	}
}

func (c call) covered(ctx context.Context, rule *model.Task, err error) (desk.RuleView, error) {
	if err != nil {
		return desk.RuleView{}, err
	}
	now, err := c.Desk.Coverage(ctx, rule.ID)
	if err != nil {
		return desk.RuleView{}, err
	}
	return now.Rules[0], nil
}
