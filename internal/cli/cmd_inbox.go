package cli

import "github.com/spf13/cobra"

func (a *app) inbox() *cobra.Command { return &cobra.Command{Use: "inbox"} }

func (a *app) replyToItem() *cobra.Command { return &cobra.Command{Use: "reply"} }
