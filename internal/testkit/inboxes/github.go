package inboxes

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"
	"unicode/utf8"
)

// CloseFirst closes the oldest open issue, which moves all the others up their pages.
func CloseFirst(s *Server, _ http.ResponseWriter) bool {
	s.items = s.items[1:]
	return false
}

// GitHub is the REST API for the open issues of ada/project, sorted by their last change.
func GitHub(t testing.TB) *Server {
	s, routes := newServer(t)
	s.limit = func(w http.ResponseWriter, seconds int) {
		w.Header().Set("Retry-After", fmt.Sprint(seconds))
		write(w, http.StatusTooManyRequests, Object{"message": "You have exceeded a secondary rate limit."})
	}
	s.Say = func(user int, text string, more Object) {
		s.add(func(n int, at time.Time) Object {
			issue := Object{"id": 9000 + n, "number": n, "title": text, "body": nil, "state": "open", "created_at": at, "updated_at": at,
				"user": Object{"id": user, "login": "user"}}
			maps.Copy(issue, more)
			return issue
		})
	}
	routes.Handle("GET /repos/ada/project/issues", s.planned(List, "Bearer "+Token, func(w http.ResponseWriter, r *http.Request) {
		since, _ := time.Parse(time.RFC3339, r.FormValue("since"))
		all := slices.DeleteFunc(append([]Object{}, s.items...), func(issue Object) bool { return !issue["updated_at"].(time.Time).After(since) })
		if r.FormValue("direction") != "asc" {
			slices.Reverse(all)
		}
		size, page := pageSize(r, "per_page", 30), max(1, int(number(r.FormValue("page"))))
		if query := r.URL.Query(); page*size < len(all) {
			query.Set("page", fmt.Sprint(page+1))
			w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.URL, r.URL.Path, query.Encode()))
		}
		write(w, http.StatusOK, all[min(len(all), (page-1)*size):min(len(all), page*size)])
	}))
	routes.Handle("POST /repos/ada/project/issues/{number}/comments", s.planned(Send, "Bearer "+Token, s.receive("body", utf8.RuneCountInString, 65536)))
	return s
}
