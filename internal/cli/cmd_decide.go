package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
	"sezwho/internal/model"
	"sezwho/internal/screen"
)

// tasksOf looks up all the ids before anything is done to any.
func tasksOf(ctx context.Context, d *desk.Desk, args []string) (tasks []*model.Task, err error) {
	for _, id := range ids(args) {
		task, err := d.Ledger.Task(ctx, id)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(tasks, func(t *model.Task) bool { return t.ID == task.ID }) {
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

func (a *app) accept() *cobra.Command {
	var note string
	c := &cobra.Command{
		Use:   "accept ID...",
		Short: "Give your word for waiting work, and land it",
		Long: `Give your word for waiting or claimed work. It lands on sezwho/verified, and is
counted as accepted, apart from what sezwho verified. A run's id accepts the
settings that changed in its lasting workspace.`,
		Example: `  sezwho accept k3f9qa
  sezwho accept k3f9qa w2d7mb && sezwho merge`,
		Args: someIDs(),
		RunE: a.atDesk(func(ctx context.Context, d *desk.Desk, args []string) error {
			if len(args) == 1 && d.NamesRun(ctx, args[0]) {
				return a.acceptRun(ctx, d, args[0])
			}
			tasks, err := tasksOf(ctx, d, args)
			if err != nil {
				return err
			}
			// A task cannot land before the older ones that it builds on.
			slices.SortFunc(tasks, func(a, b *model.Task) int { return cmp.Compare(a.Position, b.Position) })
			views := []desk.TaskView{}
			for _, task := range tasks {
				view, err := d.Show(ctx, task.ID)
				if err != nil {
					return err
				}
				if landedMeanwhile := view.State == model.Done && task.State != model.Done; !landedMeanwhile {
					a.complain(d.Accept(ctx, task.ID, note))
				}
				if view, err = d.Show(ctx, task.ID); err != nil {
					return err
				}
				views = append(views, view)
			}
			return answer(a, views, func() {
				for i, view := range views {
					if view.State != tasks[i].State && codeOfTask(view) == exitFine {
						a.out.Text(screen.Plain, acceptance(view))
					}
				}
			})
		}),
	}
	noteFlag(c, &note, "why")
	return c
}

func acceptance(task desk.TaskView) string {
	sentence := fmt.Sprintf("Task %s is %s.", task.ID, task.State)
	if task.Work != nil && task.Work.Landed {
		sentence += fmt.Sprintf(" Its work is on %s. To bring it into your branch: sezwho merge", task.Target)
	}
	return sentence
}

func (a *app) reject() *cobra.Command {
	var note string
	c := &cobra.Command{
		Use:   "reject ID",
		Short: "Throw a task's work out, even after it has landed",
		Long: `Throw a task's work out. The task is open again, and its next run starts afresh
with your note. Landed work is taken off sezwho/verified: the branch is rebuilt
without it, or gets a revert if it was already merged or pushed.`,
		Example: `  sezwho reject k3f9qa --note "Do not touch the lexer"`,
		Args:    oneID(),
		RunE: a.atDesk(func(ctx context.Context, d *desk.Desk, args []string) error {
			return a.rejectTask(ctx, d, model.TaskID(args[0]), note)
		}),
	}
	noteFlag(c, &note, "what was wrong, for the next run")
	return c
}

func (a *app) rejectTask(ctx context.Context, d *desk.Desk, id model.TaskID, note string) error {
	w, err := d.Reject(ctx, id, note)
	if err != nil {
		return err
	}
	task, err := d.Show(ctx, id)
	if err != nil {
		return err
	}
	for _, other := range w.Reopened {
		a.voice.Warn(fmt.Sprintf("task %s fails its checks without this work, and is open again", other))
	}
	return answer(a, task, func() {
		a.out.Text(screen.Plain, fmt.Sprintf("Rejected the work of %s. The task is open: sezwho run %[1]s, or sezwho cancel %[1]s", task.ID))
		if w.Rebuilt {
			a.out.Text(screen.Plain, task.Target+" was rebuilt without it.")
		}
		if w.Reverted {
			a.out.Text(screen.Plain, "It had been merged or pushed, so "+task.Target+" has a revert. To bring that into your branch: sezwho merge")
		}
	})
}

func (a *app) retry() *cobra.Command {
	var note string
	var now bool
	c := &cobra.Command{
		Use:   "retry ID",
		Short: "Send waiting work back, to be continued",
		Long: `Open a waiting task again. Its next run continues from the work so far, and is
given the fault and your note. To start afresh, use reject.`,
		Example: `  sezwho retry k3f9qa --note "Handle a lone CR too" --run`,
		Args:    oneID(),
	}
	noteFlag(c, &note, "what to do differently")
	c.Flags().BoolVar(&now, "run", false, "run it now, by default with the agent that it last had")
	flags := newRunFlags(c)
	c.RunE = a.atDesk(func(ctx context.Context, d *desk.Desk, args []string) error {
		task, err := d.Ledger.Task(ctx, model.TaskID(args[0]))
		if now = now || flags.namesAgent(); now && err == nil {
			// A run that could not start must leave the task waiting, with its verdict.
			_, err = a.options(ctx, d, flags, task)
		}
		if err == nil {
			task, err = d.Retry(ctx, task.ID, note)
		}
		if err != nil || !now {
			return a.confirm(ctx, d, task, err, "Task %s is open again. To continue it: sezwho run %[1]s")
		}
		return a.runOne(ctx, d, task.ID, flags)
	})
	return c
}

func (a *app) merge() *cobra.Command {
	return &cobra.Command{
		Use:   "merge",
		Short: "Bring verified and accepted work into your branch",
		Long: `Merge sezwho/verified, or the one that serves your branch, into the checkout, as
git merge would. Git's hooks are not run, since the merge may have changed them.`,
		Example: `  sezwho merge`,
		Args:    wants(0, 0, "no arguments: it merges all verified and accepted work"),
		RunE:    a.atDesk(func(ctx context.Context, d *desk.Desk, _ []string) error { return a.mergeWork(ctx, d) }),
	}
}

func (a *app) mergeWork(ctx context.Context, d *desk.Desk) error {
	m, err := d.Merge(ctx)
	if err != nil {
		return err
	}
	return answer(a, m, func() {
		if m.Merged {
			a.out.Text(screen.Plain, fmt.Sprintf("Merged %s into %s, which is now at %s.", m.From, m.Into, m.Commit.Short()))
		} else {
			a.out.Text(screen.Plain, fmt.Sprintf("Nothing to merge: %s has no work that %s lacks.", m.From, m.Into))
		}
	})
}
