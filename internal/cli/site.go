package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
)

// siteOpener starts serve's HTTP side. current is the operator's desk under the last good settings, and health says why the observer has stalled.
type siteOpener func(ctx context.Context, current func() *desk.Desk, health func() error) (shut func(), err error)

func (a *app) siteFlags(*cobra.Command) siteOpener {
	return func(context.Context, func() *desk.Desk, func() error) (func(), error) { return func() {}, nil }
}
