package cli

import "github.com/spf13/cobra"

func (a *app) triage() *cobra.Command { return &cobra.Command{Use: "triage"} }
