package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
	"sezwho/internal/doctor"
	"sezwho/internal/model"
	"sezwho/internal/project"
	"sezwho/internal/screen"
)

func (a *app) doctor() *cobra.Command {
	exam := &doctor.Exam{Env: a.Env, Voice: a.voice, Serve: a.examineServe}
	c := &cobra.Command{
		Use:   "doctor [PART]...",
		Short: "Try all that unattended work depends on, and say how to fix it",
		Long: `Try each part, or those that you name:
` + strings.Join(doctor.Parts(), ", ") + `.

It sends a test alarm to each channel. It starts no agent and spends nothing.
Exit 1 on a fault, and 5 if something could not be told.`,
		Example:   "  sezwho doctor\n  sezwho doctor alarms\n  sezwho doctor --no-send --json",
		ValidArgs: doctor.Parts(),
		RunE: func(c *cobra.Command, args []string) (err error) {
			if exam.Home, err = project.Home(a.Env); err != nil {
				return err
			}
			// Nothing is folded or recovered first: the doctor looks at things as they are.
			err = a.open(c.Context(), project.Options{NoConfig: true}, c.CommandPath(), func(ctx context.Context, d *desk.Desk, args []string) error {
				exam.Desk, exam.Root = d, d.Repo.Root
				return a.examine(ctx, exam, args)
			}, args)
			if exam.Desk != nil || is[model.Misuse](err) || is[model.Forbidden](err) {
				return err
			}
			repo, _, lost := project.Known(c.Context(), exam.Home, a.dir)
			if lost != nil {
				return err
			}
			exam.Root, exam.Unopened = repo.Root, err
			return a.examine(c.Context(), exam, args)
		},
	}
	c.Flags().BoolVar(&exam.NoSend, "no-send", false, "send no test alarm")
	return c
}

func (a *app) examine(ctx context.Context, exam *doctor.Exam, parts []string) error {
	findings, err := exam.Run(ctx, parts)
	if err != nil {
		return err
	}
	counts := map[doctor.Status]int{}
	for _, f := range findings {
		counts[f.Status]++
		a.raise(map[doctor.Status]exitCode{doctor.Fail: exitFailed, doctor.Unknown: exitCouldNotTell}[f.Status])
	}
	return answer(a, findings, func() {
		styles := map[doctor.Status]screen.Style{doctor.Pass: screen.Green, doctor.Fail: screen.Red.Strong(), doctor.Unknown: screen.Yellow, doctor.Skipped: screen.Dim}
		previous := ""
		for _, f := range findings {
			label := f.Part
			replace(label == previous, &label, "")
			replace(f.Name != "", &f.Detail, f.Name+": "+f.Detail)
			if previous = f.Part; f.Fix != nil {
				f.Detail += "\nFix: " + *f.Fix
			}
			rows := screen.Rows(screen.Plain, f.Detail)
			for i := range rows {
				rows[i] = append([]screen.Span{styles[f.Status].Of(fmt.Sprintf("%-9s", f.Status))}, rows[i]...)
				f.Status = ""
			}
			a.out.Field(label, rows...)
		}
		a.out.Text(screen.Bold, fmt.Sprintf("\n%s, %d unknown, %d passed, %d skipped.",
			plural(counts[doctor.Fail], "fault"), counts[doctor.Unknown], counts[doctor.Pass], counts[doctor.Skipped]))
	})
}

func (a *app) examineServe(context.Context, *doctor.Exam) {}
