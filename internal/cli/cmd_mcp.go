package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
	"sezwho/internal/mcp"
	"sezwho/internal/project"
	"sezwho/internal/screen"
)

func (a *app) mcp() *cobra.Command {
	c := &cobra.Command{
		Use:   "mcp",
		Short: "Give an agent its commands as MCP tools, over stdio",
		Long: `Serve the agent's commands, and no others, to an MCP client on stdin and stdout.
Inside a run they are for the run's task. Outside one they act in the agent's name.
sezwho serve has the same tools over HTTP, at /mcp.`,
		Example: `  sezwho hooks install claude --mcp    # have the agent start it
  sezwho mcp --as carol`,
		Args: wants(0, 0, "no arguments"),
	}
	name := c.Flags().String("as", "", "act as `NAME` (default: what the client calls itself)")
	c.RunE = func(c *cobra.Command, _ []string) error {
		if (screen.Keyboard{File: a.Stdin}).Present() {
			a.voice.Note("This waits for an MCP client on stdin. To have your agents start it: sezwho hooks install --mcp")
		}
		// Stdout is the protocol's, whatever goes wrong.
		a.answered = true
		err := mcp.Serve(c.Context(), a.Stdin, a.Stdout, func(ctx context.Context, client string, use func(mcp.Agent) error) error {
			if a.seat != nil {
				return use(mcp.Inside(a.seat))
			}
			// A session outlasts the settings, and may start where there is no project, so each call opens it anew.
			return a.open(ctx, project.Options{}, "mcp without the run's SEZWHO_ variables", a.folded(func(_ context.Context, d *desk.Desk, _ []string) error {
				defer a.voice.Done()
				agent, err := mcp.Outside(d, desk.Pass{Name: cmp.Or(*name, client), Reviews: true, Local: true})
				if err != nil {
					return err
				}
				return use(agent)
			}), nil)
		})
		// A signal is how most clients say goodbye.
		replace(c.Context().Err() != nil, &err, nil)
		return err
	}
	return c
}
