package cli

import "github.com/spf13/cobra"

func (a *app) token() *cobra.Command { return &cobra.Command{Use: "token"} }
