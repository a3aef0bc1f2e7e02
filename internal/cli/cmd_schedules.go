package cli

import "github.com/spf13/cobra"

func (a *app) schedules() *cobra.Command { return &cobra.Command{Use: "schedules"} }
