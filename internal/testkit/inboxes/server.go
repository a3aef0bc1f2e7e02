// Package inboxes stands in for the services that inboxes read, as their documentation describes them. Only tests import it.
package inboxes

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Token is the only one that the servers take. It has the form of a Telegram bot's, and looks like no secret to a scanner.
const Token = "4711:stand-in"

// pageCap is below the hundred that sezwho asks for, so that a short page is no sign of the end.
const pageCap = 40

// Object is a JSON object.
type Object = map[string]any

// Step is what becomes of one request.
type Step func(s *Server, w http.ResponseWriter) (answered bool)

// Serve answers as usual.
func Serve(*Server, http.ResponseWriter) bool { return false }

// Fail answers as a broken proxy does.
func Fail(_ *Server, w http.ResponseWriter) bool {
	http.Error(w, "<html>Internal Server Error</html>", http.StatusInternalServerError)
	return true
}

// Limit answers 429 in the service's own way.
func Limit(seconds int) Step {
	return func(s *Server, w http.ResponseWriter) bool {
		s.limit(w, seconds)
		return true
	}
}

// Instead calls act, and the request has no effect.
func Instead(act func()) Step {
	return func(s *Server, w http.ResponseWriter) bool {
		act()
		return Fail(s, w)
	}
}

// Server is one service.
type Server struct {
	URL string
	// Say adds a message from a user. Each is a second later than the last.
	Say func(user int, text string, more Object)

	mu      sync.Mutex
	limit   func(w http.ResponseWriter, seconds int)
	items   []Object
	count   int
	start   time.Time
	steps   map[string][]Step
	sent    []Object
	listing int
}

// The requests that steps can be planned for.
const (
	List     = "list"
	Send     = "send"
	Download = "download"
)

func newServer(t testing.TB) (*Server, *http.ServeMux) {
	routes := http.NewServeMux()
	s := &Server{start: time.Now().Add(-time.Hour).Truncate(time.Second), steps: map[string][]Step{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s, routes
}

// Plan sets what becomes of the next requests of a kind.
func (s *Server) Plan(kind string, steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps[kind] = steps
}

// Sent returns the bodies of the messages that the server has taken.
func (s *Server) Sent() []Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent
}

// Listings counts the requests for a page.
func (s *Server) Listings() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listing
}

// At is the time of the nth message.
func (s *Server) At(n int) time.Time { return s.start.Add(time.Duration(n) * time.Second) }

func (s *Server) add(build func(n int, at time.Time) Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	s.items = append(s.items, build(s.count, s.At(s.count)))
}

// planned wraps a handler with its steps, and the check of its Authorization header.
func (s *Server) planned(kind, authorization string, handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if kind == List {
			s.listing++
		}
		if given := r.Header.Get("Authorization"); given != authorization {
			write(w, http.StatusUnauthorized, Object{"message": "Not a valid token: " + given})
			return
		}
		if steps := s.steps[kind]; len(steps) > 0 {
			if s.steps[kind] = steps[1:]; steps[0](s, w) {
				return
			}
		}
		handle(w, r)
	}
}

// receive takes a message whose text, in that field, is no longer than the service allows.
func (s *Server) receive(field string, length func(string) int, most int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body Object
		err := json.NewDecoder(r.Body).Decode(&body)
		if text, _ := body[field].(string); err != nil || text == "" || length(text) > most {
			write(w, http.StatusBadRequest, Object{"message": "the message is empty or too long"})
			return
		}
		body["path"] = r.URL.Path
		s.sent = append(s.sent, body)
		write(w, http.StatusOK, Object{"ok": true})
	}
}

func write[T Object | []Object](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func number[T any](value T) int64 {
	n, _ := strconv.ParseInt(fmt.Sprint(value), 10, 64)
	return n
}

func pageSize(r *http.Request, name string, standard int64) int {
	if asked := number(r.FormValue(name)); asked > 0 {
		standard = asked
	}
	return int(min(standard, pageCap))
}

func content(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, "content of ", r.PathValue("name"))
}
