package cli

import "github.com/spf13/cobra"

func (a *app) wake() *cobra.Command { return &cobra.Command{Use: "wake"} }

func (a *app) followUp() *cobra.Command { return &cobra.Command{Use: "follow-up"} }
