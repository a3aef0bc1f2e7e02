package mcp

import (
	"context"
	"io"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sezwho/internal/desk"
	"sezwho/internal/site"
)

// Serve answers one client until it closes its end, or ctx ends.
func Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser, lend Lender) error {
	return newServer(lend).Run(ctx, &sdk.IOTransport{Reader: in, Writer: out})
}

// Routes serves MCP over HTTP. The operator's token is no way in, so that nobody has a reason to give it to an agent.
func Routes() []site.Route {
	return []site.Route{{Pattern: "POST /mcp", Roles: []site.Role{site.Agent, site.Reviewer}, Handle: serveHTTP}}
}

// serveHTTP keeps no session, so each request is only ever what its own token makes it.
func serveHTTP(w http.ResponseWriter, r *http.Request, v *site.Visit) error {
	agent, err := Outside(v.Desk, desk.Pass{Name: v.Name, Reviews: v.Role == site.Reviewer})
	if err != nil {
		return err
	}
	server := newServer(func(_ context.Context, _ string, use func(Agent) error) error { return use(agent) })
	// The site has checked Host, and knows the names that a proxy in front of it may use.
	options := &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true}
	sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options).ServeHTTP(w, r)
	return nil
}
