package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
	"sezwho/internal/model"
	"sezwho/internal/screen"
)

func (a *app) take() *cobra.Command {
	var owner string
	var span model.Duration
	var renew, release bool
	c := &cobra.Command{
		Use:   "take ID",
		Short: "Lease a task, to work on it in the checkout",
		Long: `Lease a task, to work on it in the checkout. Commit the work and run sezwho claim:
it is judged against the commit that is HEAD now.`,
		Example: `  sezwho take k3f9qa --as ada --for 2h
  sezwho take k3f9qa --renew
  sezwho take k3f9qa --release`,
		Args: oneID(),
		RunE: a.orSeated(func(ctx context.Context, d *desk.Desk, args []string) error {
			id, lease := model.TaskID(args[0]), d.Take
			if release {
				task, err := d.Release(ctx, id, owner)
				return a.confirm(ctx, d, task, err, "Task %s is open again.")
			} else if renew {
				lease = d.Renew
			}
			task, err := lease(ctx, id, owner, span)
			if err != nil {
				return err
			}
			return a.confirm(ctx, d, task, nil, "Task %s is yours until "+a.when(task.Lease.Until)+". Commit the work, then: sezwho claim %[1]s")
		}, a.showSeat),
	}
	c.Flags().StringVar(&owner, "as", "", "the owner's `NAME` (default: your user name)")
	c.Flags().Var(duration{&span}, "for", "how long the lease lasts (default 4h)")
	c.Flags().BoolVar(&renew, "renew", false, "extend the lease")
	c.Flags().BoolVar(&release, "release", false, "give the task back")
	c.MarkFlagsMutuallyExclusive("renew", "release")
	return c
}

// ownTask refuses an agent that names a task other than its run's.
func (a *app) ownTask(ctx context.Context, args []string) error {
	if len(args) == 0 || strings.HasPrefix(string(a.seat.Task), strings.ToLower(args[0])) {
		return nil
	}
	if own, err := a.seat.Show(ctx); err != nil || strings.EqualFold(own.Name(), args[0]) {
		return err
	}
	return model.Forbidden(fmt.Sprintf("this run is for task %s alone, not for %q", a.seat.Task, args[0]))
}

func (a *app) claim() *cobra.Command {
	var owner string
	var statement desk.Statement
	c := &cobra.Command{
		Use:   "claim [ID]",
		Short: "Say that a task is done, and have that checked at once",
		Long: `Say that a task is done. The checks run at once, and a claim that fails them is
refused with their output.

Inside a run this checks the workspace as it is; the verdict still comes from
the files as the agent leaves them. Outside a run it judges HEAD against the
commit at which the task was taken, and merges nothing.

Evidence is asked of its system of record, and a claim with false evidence is
refused. True evidence verifies that one fact.`,
		Example: `  sezwho claim --file parse.go --file parse_test.go --note "Handles CRLF"
  sezwho claim k3f9qa --evidence commit:HEAD --evidence pr:12`,
		Args: wants(0, 1, "at most one task's id: give each file its own --file"),
		RunE: a.orSeated(func(ctx context.Context, d *desk.Desk, args []string) (err error) {
			if statement.Files, err = a.claimedPaths(d.Repo.Root, statement.Files); err != nil {
				return err
			}
			reply, err := d.Claim(ctx, model.TaskID(strings.Join(args, "")), owner, statement)
			if err != nil {
				return err
			}
			if reply.State != model.Claimed && reply.State != model.InReview && !reply.Answer.Refused {
				a.raise(codeOfTask(reply.TaskView))
			} else if reply.Answer.Verdict == model.Unknown {
				a.raise(exitCouldNotTell)
			}
			return a.claimAnswer(reply, func() { a.task(reply.TaskView, summary) })
		}, func(ctx context.Context, args []string) (err error) {
			if a.awake() {
				return a.claimAwake(ctx, args, statement)
			} else if err := a.ownTask(ctx, args); err != nil {
				return err
			}
			if statement.Files, err = a.claimedPaths(a.seat.Workspace, statement.Files); err != nil {
				return err
			}
			reply, err := a.seat.Claim(ctx, statement)
			if err != nil {
				return err
			}
			if reply.Answer.Verdict == model.Unknown {
				a.raise(exitCouldNotTell)
			}
			return a.claimAnswer(reply, func() {
				a.facts(reply.TaskView)
				a.out.Text(screen.Plain, reply.Answer.Text+"\nThe claim is recorded. The verdict will come from the files as you leave them.")
			})
		}),
	}
	c.Flags().StringArrayVar(&statement.Files, "file", nil, "a `PATH` that you changed (repeatable)")
	noteFlag(c, &statement.Note, "what you did")
	c.Flags().StringArrayVar(&statement.Evidence, "evidence", nil, "a fact for sezwho to check, as `KIND:REF`: commit:REV, pr:NUMBER, ci:REV, protected:BRANCH or url:URL (repeatable)")
	c.Flags().StringVar(&owner, "as", "", "claim as `NAME` (default: the lease's holder)")
	return c
}

func (a *app) claimAnswer(reply desk.Answer, taken func()) error {
	if !reply.Answer.Refused {
		return answer(a, reply, taken)
	}
	if reply.Answer.Verdict == model.Unknown {
		a.raise(exitCouldNotTell)
	} else {
		a.raise(exitFailed)
	}
	return answer(a, reply, func() {
		a.out.Line(screen.Red.Strong().Of("✗ Claim refused"))
		a.out.Text(screen.Plain, reply.Answer.Text)
		if reply.Fault.Kind == model.ProtectedFails {
			a.out.Text(screen.Plain, "If the task truly calls for changing those files, keep your changes and say why: a person will then look.")
		}
	})
}
