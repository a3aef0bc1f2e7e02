package mcp

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"sezwho/internal/desk"
	"sezwho/internal/model"
)

// Seat is a run's desk.Seat, as its agent reaches it.
type Seat interface {
	Show(context.Context) (desk.TaskView, error)
	Note(context.Context, string) (desk.TaskView, error)
	Claim(context.Context, desk.Statement) (desk.Answer, error)
	Review(context.Context, desk.Opinion) (desk.TaskView, error)
	Ask(context.Context, string) (desk.TaskView, error)
	Dispute(context.Context, string) (desk.TaskView, error)
	Send(context.Context, desk.Letter) (desk.MailView, error)
}

// inside is an agent in a run, which has one task.
type inside struct{ seat Seat }

// Inside returns the tools of an agent in a run.
func Inside(seat Seat) Agent { return inside{seat} }

// own refuses an id that is not that of the run's task.
func (i inside) own(ctx context.Context, id model.TaskID) error {
	if id == "" {
		return nil
	}
	task, err := i.seat.Show(ctx)
	if err != nil || strings.HasPrefix(string(task.ID), strings.ToLower(string(id))) || strings.EqualFold(task.Name(), string(id)) {
		return err
	}
	return model.Forbidden(fmt.Sprintf("this run is for task %s alone, not for %q: leave the id out", task.Name(), id))
}

func (i inside) prime(ctx context.Context, _ struct{}) (string, error) {
	return i.show(ctx, showArgs{})
}

func (inside) ready(context.Context, struct{}) (string, error) {
	return "This run has one task, and holds it already: call show.", nil
}

func (i inside) show(ctx context.Context, in showArgs) (string, error) {
	task, err := i.seat.Show(ctx)
	return describe(task), cmp.Or(err, i.own(ctx, in.ID))
}

func (i inside) take(ctx context.Context, in takeArgs) (string, error) {
	if in.Release {
		return "", model.Refusal("a run gives its task back when it ends: say why in a note, and exit")
	}
	return i.show(ctx, showArgs{in.ID})
}

func (i inside) claim(ctx context.Context, in claimArgs) (string, error) {
	if err := i.own(ctx, in.ID); err != nil {
		return "", err
	}
	reply, err := i.seat.Claim(ctx, in.statement())
	return reply.Answer.Text + "\nThe claim is recorded. The verdict will come from the files as you leave them.", cmp.Or(err, refusal(reply))
}

// say hands the seat a text about the run's task.
func (i inside) say(ctx context.Context, in textArgs, to func(context.Context, string) (desk.TaskView, error)) error {
	err := i.own(ctx, in.ID)
	if err == nil {
		_, err = to(ctx, in.Text)
	}
	return err
}

func (i inside) note(ctx context.Context, in textArgs) (string, error) {
	return "Noted.", i.say(ctx, in, i.seat.Note)
}

func (i inside) ask(ctx context.Context, in textArgs) (string, error) {
	return "Asked. Exit now: your files are kept, and the task goes on once the operator has answered.", i.say(ctx, in, i.seat.Ask)
}

func (i inside) dispute(ctx context.Context, in textArgs) (string, error) {
	return "Recorded. If the files that you leave pass their checks, they go to the operator. You can exit now.", i.say(ctx, in, i.seat.Dispute)
}

func (i inside) send(ctx context.Context, in sendArgs) (string, error) {
	return sent(i.seat.Send(ctx, in.letter()))
}

func (inside) mail(context.Context, mailArgs) (string, error) {
	return "A run's mail is in its brief. For what the operator has sent since, run sezwho mail in the shell.", nil
}

func (i inside) review(ctx context.Context, in reviewArgs) (string, error) {
	opinion, err := in.opinion()
	if err = cmp.Or(err, i.own(ctx, in.ID)); err == nil {
		_, err = i.seat.Review(ctx, opinion)
	}
	return "Your review is recorded. You can exit now.", err
}
