// Package page draws the operator's pages.
package page

import (
	"embed"
	"net/http"

	"sezwho/internal/site"
)

//go:embed assets templates
var files embed.FS

// Routes lists the pages, and the forms that they post.
func Routes() []site.Route {
	readers, operator := []site.Role{site.Viewer, site.Reviewer, site.Operator}, []site.Role{site.Operator}
	var routes []site.Route
	add := func(roles []site.Role, handlers map[string]func(*visit) error) {
		for pattern, handle := range handlers {
			routes = append(routes, site.Route{Pattern: pattern, Roles: roles, Handle: func(w http.ResponseWriter, r *http.Request, v *site.Visit) error {
				return handle(&visit{Visit: v, w: w, r: r})
			}})
		}
	}
	add(readers, map[string]func(*visit) error{
		"GET /{$}":                    (*visit).overview,
		"GET /live":                   (&broadcast{}).stream,
		"GET /review":                 (*visit).review,
		"GET /tasks":                  (*visit).tasks,
		"GET /tasks/{id}":             (*visit).task,
		"GET /tasks/{id}/diff":        (*visit).taskDiff,
		"GET /tasks/{id}/logs/{file}": (*visit).checkLog,
		"GET /runs":                   (*visit).runs,
		"GET /runs/{id}":              (*visit).run,
		"GET /runs/{id}/diff":         (*visit).runDiff,
		"GET /runs/{id}/logs/{file}":  (*visit).runLog,
	})
	add([]site.Role{site.Reviewer, site.Operator}, map[string]func(*visit) error{"POST /tasks/{id}/review": acting(reviewWork)})
	add(operator, map[string]func(*visit) error{
		"GET /add":                (*visit).addForm,
		"POST /add":               (*visit).add,
		"POST /stop":              (*visit).stop,
		"POST /resume":            (*visit).resume,
		"POST /runs/{id}/stop":    (*visit).stopRun,
		"POST /tasks/{id}/accept": acting(accept),
		"POST /tasks/{id}/reject": acting(reject),
		"POST /tasks/{id}/retry":  acting(retry),
		"POST /tasks/{id}/queue":  acting(queue),
		"POST /tasks/{id}/answer": acting(answer),
		"POST /tasks/{id}/hold":   acting(hold),
		"POST /tasks/{id}/cancel": acting(cancel),
	})
	return routes
}

// Assets serves /assets/, which holds nothing of any project's and needs no token.
func Assets() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("v") == assetVersion() {
			w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		}
		if name, ok := assetNamed(r.URL.Path); ok {
			http.ServeFileFS(w, r, files, name)
		} else {
			http.NotFound(w, r)
		}
	})
}

// SignIn draws the page for a browser that has no session, with a form that posts a token to /sign-in.
func SignIn(w http.ResponseWriter, status int, problem string) {
	_ = send(w, status, frame{Title: "Sign in"}, "sign-in", problem)
}

// Failure draws an error.
func Failure(w http.ResponseWriter, v *site.Visit, status int, err error) {
	title := map[int]string{http.StatusNotFound: "Not found", http.StatusForbidden: "Not allowed", http.StatusInternalServerError: "Something went wrong"}[status]
	if title == "" {
		title = "That was not done"
	}
	f := frame{Title: title}
	if v != nil {
		f.Base = v.Base
	}
	_ = send(w, status, f, "failure", struct{ Title, Text string }{title, err.Error()})
}
