package cli

import "github.com/spf13/cobra"

func (a *app) serviceInstall() *cobra.Command { return &cobra.Command{Use: "install"} }

func (a *app) serviceUninstall() *cobra.Command { return &cobra.Command{Use: "uninstall"} }
