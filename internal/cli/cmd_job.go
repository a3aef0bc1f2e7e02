package cli

import "github.com/spf13/cobra"

func (a *app) job() *cobra.Command { return &cobra.Command{Use: "job"} }
