package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
	"sezwho/internal/model"
	"sezwho/internal/tree"
)

func (a *app) diff() *cobra.Command {
	var stat bool
	c := &cobra.Command{
		Use:   "diff ID [PATH...]",
		Short: "Show what a task or a run really changed",
		Long:  `Show what a task's work, or one run, changed from its base. Protected files come first.`,
		Example: `  sezwho diff k3f9qa
  sezwho diff k3f9qa --stat
  sezwho diff r7m2xcwd parse.go`,
		Args: wants(1, -1, "a task's or a run's id"),
		RunE: a.atDesk(func(ctx context.Context, d *desk.Desk, args []string) error {
			patch, err := findPatch(ctx, d, args[0])
			if err != nil {
				return err
			}
			if patch.Only, err = a.claimedPaths(d.Repo.Root, args[1:]); err != nil {
				return err
			}
			if patch.Stat = stat; !a.json {
				return a.showPatch(ctx, d, patch)
			}
			var text strings.Builder
			if err := d.Repo.WritePatch(ctx, &text, patch); err != nil {
				return err
			}
			return answer(a, struct {
				Base   model.OID `json:"base"`
				Commit model.OID `json:"commit"`
				Patch  string    `json:"patch"`
			}{patch.From, patch.To, text.String()}, nil)
		}),
	}
	c.Flags().BoolVar(&stat, "stat", false, "show only the files, and how much each changed")
	return c
}

func findPatch(ctx context.Context, d *desk.Desk, id string) (tree.Patch, error) {
	if !namesRun(ctx, d, id) {
		task, err := d.Show(ctx, model.TaskID(id))
		if err != nil {
			return tree.Patch{}, err
		} else if task.Work == nil {
			return tree.Patch{}, model.Refusal(fmt.Sprintf("task %s has no work to show: sezwho runs %[1]s lists any earlier runs", task.ID))
		}
		return task.Patch(), nil
	}
	run, err := d.Ledger.Run(ctx, model.RunID(id))
	if err != nil {
		return tree.Patch{}, err
	} else if run.Work() == nil {
		return tree.Patch{}, model.Refusal(fmt.Sprintf("run %s has no snapshot: it is still going, or no agent was started", run.ID))
	}
	return tree.Patch{From: run.Base.Commit, To: run.Snapshot}, nil
}

func (a *app) showPatch(ctx context.Context, d *desk.Desk, patch tree.Patch) error {
	from, to := io.Pipe()
	defer func() { _ = from.Close() }()
	go func() { to.CloseWithError(d.Repo.WritePatch(ctx, to, patch)) }()
	_, err := a.out.Diff(from, 0)
	return err
}
