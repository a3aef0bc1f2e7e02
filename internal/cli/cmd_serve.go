package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
)

func (a *app) serve() *cobra.Command {
	c := &cobra.Command{Use: "serve"}
	openSite := a.siteFlags(c)
	c.RunE = a.atDesk(func(ctx context.Context, d *desk.Desk, _ []string) error {
		shut, err := openSite(ctx, func() *desk.Desk { return d }, func() error { return nil })
		if err != nil {
			return err
		}
		defer shut()
		<-ctx.Done()
		return nil
	})
	c.AddCommand(a.serviceInstall(), a.serviceUninstall())
	return c
}
