package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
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
			patch, err := d.FindPatch(ctx, args[0])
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
			return answer(a, desk.PatchView{Base: patch.From, Commit: patch.To, Patch: text.String()}, nil)
		}),
	}
	c.Flags().BoolVar(&stat, "stat", false, "show only the files, and how much each changed")
	return c
}

func (a *app) showPatch(ctx context.Context, d *desk.Desk, patch tree.Patch) error {
	from, to := io.Pipe()
	defer func() { _ = from.Close() }()
	go func() { to.CloseWithError(d.Repo.WritePatch(ctx, to, patch)) }()
	_, err := a.out.Diff(from, 0)
	return err
}
