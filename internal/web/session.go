package web

import (
	"cmp"
	_ "embed"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"sezwho/internal/access"
	"sezwho/internal/model"
	"sezwho/internal/page"
	"sezwho/internal/site"
)

// keyPrefix starts the paths of a browser that signed in over plain HTTP. A browser sends a host's cookies to all of its ports, an agent's
// test server included. So the cookie is confined to a random path, which the browser keeps in this origin's own storage.
const keyPrefix = "/b/"

const signOut = "POST /sign-out"

//go:embed sign-in.js
var script string

func signInScript(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	_, _ = io.WriteString(w, script)
}

// cookieName differs between projects, so that signing in to one does not sign the browser out of another.
func (s *Server) cookieName(r *http.Request) string {
	name := "sezwho-" + string(model.HashOf([]byte(s.projects.homeDir))[:10])
	if s.secure(r) {
		return "__Host-" + name
	}
	return name
}

func (s *Server) cookie(r *http.Request, key, secret string, seconds int) *http.Cookie {
	cookie := &http.Cookie{Name: s.cookieName(r), Value: secret, Path: "/", MaxAge: seconds, HttpOnly: true, Secure: s.secure(r), SameSite: http.SameSiteLaxMode}
	if key != "" {
		cookie.Path = keyPrefix + key
	}
	return cookie
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	session, err := s.store.SignIn(r.Context(), r.PostFormValue("token"))
	if err != nil && !s.strangers.Allow() {
		fail(w, r, nil, errTooMany)
		return
	} else if err != nil {
		page.SignIn(w, site.StatusOf(err), err.Error())
		return
	}
	key, next := r.PostFormValue("key"), r.PostFormValue("next")
	// Only a path of this server's will do, and browsers read a backslash as a slash.
	if to, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || to.Host != "" || strings.Contains(next, `\`) || path.Clean(to.Path) != cmp.Or(strings.TrimSuffix(to.Path, "/"), "/") {
		next = "/"
	}
	if plainWord(key) && !s.secure(r) {
		next = keyPrefix + key + next
	} else {
		key = ""
	}
	http.SetCookie(w, s.cookie(r, key, session.Secret, int(access.SessionLife.Seconds())))
	http.Redirect(w, r, next, http.StatusSeeOther)
}

// turnAway sends a browser to sign in, and from there to where it was going.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request, a arrival, err error) {
	switch {
	case r.Header.Get("Sec-Fetch-Mode") == "navigate" || forPerson(r) && reads(r):
		query := url.Values{}
		if reads(r) {
			query.Set("next", "/"+strings.TrimPrefix(strings.TrimPrefix(a.target, keyPrefix+a.key), "/"))
		}
		if a.key != "" {
			query.Set("tried", a.key)
		}
		http.Redirect(w, r, "/sign-in?"+query.Encode(), http.StatusSeeOther)
	case s.strangers.Allow():
		fail(w, r, nil, err)
	default:
		fail(w, r, nil, errTooMany)
	}
}

func (s *Server) endSession(w http.ResponseWriter, r *http.Request, a arrival) error {
	if a.credential.Kind != access.Session {
		return model.Misuse("a token has no session to end: to end the token, run sezwho token revoke")
	}
	http.SetCookie(w, s.cookie(r, a.key, "", -1))
	_, err := s.store.Revoke(r.Context(), a.credential.ID)
	return err
}

func signedOut(w http.ResponseWriter, r *http.Request, _ *site.Visit) error {
	http.Redirect(w, r, "/sign-in", http.StatusSeeOther)
	return nil
}
