package cli

import "github.com/spf13/cobra"

func (a *app) snapshot() *cobra.Command { return &cobra.Command{Use: "snapshot"} }

func (a *app) tidy() *cobra.Command { return &cobra.Command{Use: "tidy"} }
