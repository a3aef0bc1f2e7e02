// Package site holds what the pages, the API and MCP share: who is calling, and which routes are open to them.
package site

import (
	"context"
	"net/http"

	"sezwho/internal/desk"
)

// Role is what a token may do.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Agent    Role = "agent"
	Reviewer Role = "reviewer"
	Operator Role = "operator"
)

// Visit is one request by a caller who has been let in.
type Visit struct {
	// Desk acts in the caller's name.
	Desk *desk.Desk
	Name string
	Role Role
	// Base starts the path of every route of this project. It is empty for the one that is being served.
	Base string
	// Projects has all that this server shows.
	Projects []Project
	// CSRF goes in every form, as the field csrf.
	CSRF string
	// Await returns the ledger's position once that is past the one given, or an error when ctx ends. All callers share one watcher.
	Await func(ctx context.Context, position int64) (int64, error)
}

// Project is one that a server shows.
type Project struct{ Name, Base string }

// Route is one method and path, with the roles that may call it.
type Route struct {
	// Pattern is as http.ServeMux takes it, without Visit.Base: "GET /tasks/{id}".
	Pattern string
	Roles   []Role
	// Handle's error becomes the status and body that suit its kind.
	Handle func(http.ResponseWriter, *http.Request, *Visit) error
}
