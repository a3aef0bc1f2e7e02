package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
	"sezwho/internal/gate"
	"sezwho/internal/model"
	"sezwho/internal/screen"
)

func (a *app) publish() *cobra.Command {
	to := desk.Destination{Env: a.Env}
	c := &cobra.Command{
		Use:   "publish",
		Short: "Push verified and accepted work, and open its pull request",
		Long: `Push sezwho/verified, or the one that serves your branch, and on GitHub open or
update one pull request. It never forces, and sends no tag or other ref.

Everything that would leave is scanned for secrets first (exit 3), and STOP is
checked directly before the push (exit 4). Neither has an override. Commits of
yours that the work was built on go with it, and are listed.`,
		Example: `  sezwho publish
  sezwho publish --dry-run
  sezwho publish --remote fork --branch nightly`,
		Args: wants(0, 0, "no arguments: name the place with --remote and --branch"),
		RunE: a.atDesk(func(ctx context.Context, d *desk.Desk, _ []string) error {
			p, err := d.Publish(ctx, to)
			if err != nil && !p.Pushed {
				return a.refused(err)
			}
			type outcome struct {
				desk.Publication
				Error string `json:"error,omitempty"`
			}
			o := outcome{Publication: p}
			if err != nil {
				o.Error = err.Error()
			}
			return errors.Join(err, answer(a, o, func() { a.publication(p) }))
		}),
	}
	c.RunE = a.orGranted(func(c *cobra.Command, _ []string) error { return a.publishSeated(c, to.DryRun) }, c.RunE)
	c.Flags().StringVar(&to.Remote, "remote", "", "push to the remote `NAME` (default: origin, or the only one)")
	c.Flags().StringVar(&to.Branch, "branch", "", "push to the branch `NAME` (default: the same name as here)")
	c.Flags().BoolVar(&to.DryRun, "dry-run", false, "run the gates and say what would leave, but send nothing")
	c.Flags().BoolVar(&to.NoOwnCommits, "no-own-commits", false, "refuse if commits of yours would go with the work")
	return c
}

func (a *app) publication(p desk.Publication) {
	if p.Idle != nil {
		a.out.Text(screen.Plain, "Nothing to push: "+*p.Idle+".")
	} else {
		verb := "Pushed"
		replace(p.DryRun, &verb, "The gates pass. Would push")
		a.out.Text(screen.Plain, fmt.Sprintf("%s %s to %s on %s.", verb, p.Commit.Short(), p.Branch, p.Remote))
	}
	list := func(label string, ids []model.TaskID) {
		if len(ids) > 0 {
			a.out.Field(label, screen.Rows(screen.Plain, strings.Trim(fmt.Sprint(ids), "[]"))...)
		}
	}
	list("Tasks", p.Tasks)
	list("Reverted", p.Withdrawn)
	if p.PullRequest != nil {
		a.out.Text(screen.Plain, fmt.Sprintf("Pull request %s: %s", p.PullRequest.Action, p.PullRequest.URL))
	} else if p.DryRun && p.Body != nil {
		a.out.Text(screen.Plain, "The pull request would say:\n\n"+*p.Body)
	}
}

// refused passes an error on. With --json, a leak's findings are given as data too.
func (a *app) refused(err error) error {
	leak, ok := errors.AsType[*gate.Leak](err)
	if !ok {
		return err
	}
	return errors.Join(err, answer(a, struct {
		Error    string         `json:"error"`
		ExitCode exitCode       `json:"exit_code"`
		Findings []gate.Finding `json:"findings"`
	}{err.Error(), exitRefused, leak.Findings}, func() {}))
}
