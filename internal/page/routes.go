// Package page draws the operator's pages.
package page

import (
	"net/http"

	"sezwho/internal/site"
)

// Routes lists the pages, and the forms that they post.
func Routes() []site.Route { return nil }

// Assets serves /assets/, which holds nothing of any project's and needs no token.
func Assets() http.Handler { return http.NotFoundHandler() }

// SignIn draws the page for a browser that has no session, with a form that posts a token to /sign-in.
func SignIn(w http.ResponseWriter, problem string) { http.Error(w, problem, http.StatusUnauthorized) }

// Failure draws an error.
func Failure(w http.ResponseWriter, _ *site.Visit, status int, err error) {
	http.Error(w, err.Error(), status)
}
