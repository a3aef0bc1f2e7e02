package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sezwho/internal/capture"
	"sezwho/internal/desk"
	"sezwho/internal/gate"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

// mostListed bounds a list, which costs the model its context.
const mostListed = 20

// outside is an agent that is in no run.
type outside struct{ guest *desk.Guest }

// Outside returns the tools of an agent that is in no run.
func Outside(d *desk.Desk, pass desk.Pass) (Agent, error) {
	guest, err := d.Guest(pass)
	if err != nil {
		return nil, err
	}
	return outside{guest}, nil
}

func (o outside) prime(ctx context.Context, _ struct{}) (string, error) {
	held, err := o.guest.List(ctx, ledger.Filter{State: model.InHand, Owner: o.guest.Name, Limit: mostListed})
	if err != nil {
		return "", err
	}
	reader := o.guest.Reader()
	unread, err := reader.Ledger.Mails(ctx, ledger.MailFilter{To: o.guest.Name, Unread: true})
	if err != nil {
		return "", err
	}
	primer, err := capture.New(reader, nil).Prime(ctx)
	var page sheet
	page.add("", fmt.Sprintf("You are %s. Call ready for what there is to do.", o.guest.Name))
	if gate.CheckStop(ctx, reader.Project) != nil {
		page.add("", "The operator has turned STOP on: start nothing new.")
	}
	if page.list("You hold", held); len(unread) > 0 {
		page.add("", fmt.Sprintf("Unread messages: %d. Call mail.", len(unread)))
	}
	page.add("", primer.Text)
	return page.String(), err
}

func (o outside) ready(ctx context.Context, _ struct{}) (string, error) {
	free, err := o.guest.Ready(ctx, mostListed+1)
	if err != nil {
		return "", err
	}
	var page sheet
	page.list("Ready to take", free)
	claimed, err := o.guest.List(ctx, ledger.Filter{State: model.InReview})
	if o.guest.Reviews {
		page.list("Waiting for your review", slices.DeleteFunc(claimed, func(t desk.TaskView) bool { return !strings.EqualFold(text(t.Reviewer), o.guest.Name) }))
	}
	return cmp.Or(page.String(), "No task is ready for you."), err
}

// orMine is the task that was named, or else the only one that the agent holds.
func (o outside) orMine(ctx context.Context, id model.TaskID) (model.TaskID, error) {
	if id != "" {
		return id, nil
	}
	return o.guest.Mine(ctx)
}

func (o outside) show(ctx context.Context, in showArgs) (string, error) {
	id, err := o.orMine(ctx, in.ID)
	if err != nil {
		return "", err
	}
	task, err := o.guest.Show(ctx, id)
	return describe(task), err
}

func (o outside) take(ctx context.Context, in takeArgs) (string, error) {
	if in.Release {
		task, err := o.guest.Release(ctx, in.ID)
		return fmt.Sprintf("Task %s is open again.", task.Name()), err
	}
	there, err := o.guest.In(ctx, in.Worktree)
	if err != nil {
		return "", err
	}
	task, err := there.Take(ctx, in.ID)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("It is yours until %s. Do the work, commit it, then call claim.\n\n%s", cmp.Or(task.LeaseUntil, &time.Time{}).Format(time.RFC3339), describe(task)), nil
}

func (o outside) claim(ctx context.Context, in claimArgs) (string, error) {
	there, err := o.guest.In(ctx, in.Worktree)
	if err != nil {
		return "", err
	}
	reply, err := there.Claim(ctx, in.ID, in.statement())
	if err := cmp.Or(err, refusal(reply)); err != nil {
		return "", err
	}
	standing := "is not done. It is " + state(reply.TaskView)
	switch reply.State {
	case model.Done:
		standing = "is done, and verified"
	case model.InReview:
		standing = "is not done yet. It waits for the review of " + text(reply.Reviewer) + ", whose answer comes by mail"
	case model.Waiting:
		standing += ", and the operator decides. Do not claim it again"
	default:
	}
	return fmt.Sprintf("Task %s %s. %s", reply.Name(), standing, reply.Answer.Text), nil
}

func (o outside) note(ctx context.Context, in textArgs) (string, error) {
	id, err := o.orMine(ctx, in.ID)
	if err == nil {
		_, err = o.guest.Note(ctx, id, in.Text)
	}
	return "Noted.", err
}

func (o outside) ask(ctx context.Context, in textArgs) (string, error) {
	task, err := o.guest.Ask(ctx, in.ID, in.Text)
	return fmt.Sprintf("Asked. Leave %s until show has the answer among its notes.", task.Name()), err
}

func (o outside) send(ctx context.Context, in sendArgs) (string, error) {
	return sent(o.guest.Send(ctx, in.letter()))
}

func (o outside) mail(ctx context.Context, in mailArgs) (string, error) {
	if in.ID != "" {
		files, err := o.guest.Attachments(ctx, in.ID)
		return attachments(files), err
	}
	all, more, err := o.guest.Mail(ctx, in.Again)
	return letters(all, more), err
}

func (o outside) review(ctx context.Context, in reviewArgs) (string, error) {
	opinion, err := in.opinion()
	if err != nil {
		return "", err
	}
	task, err := o.guest.Review(ctx, in.ID, opinion)
	return fmt.Sprintf("Your review is recorded. Task %s is %s.", task.Name(), state(task)), err
}

func (o outside) dispute(ctx context.Context, in textArgs) (string, error) {
	task, err := o.guest.Dispute(ctx, in.ID, in.Text)
	return fmt.Sprintf("The operator will decide on %s.", task.Name()), err
}
