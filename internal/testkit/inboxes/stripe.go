package inboxes

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"
)

// StripeTestKey sees one event of its own, later than all others.
const StripeTestKey = "rk_test_x"

// Stripe lists events, newest first. What is said is a session's client_reference_id. "event" and "at" set its event's type and time.
func Stripe(t testing.TB) *Server {
	s, routes := newServer(t)
	s.limit = func(w http.ResponseWriter, _ int) {
		write(w, http.StatusTooManyRequests, Object{"error": Object{"type": "invalid_request_error", "code": "rate_limit", "message": "Too many requests."}})
	}
	s.Say = func(user int, text string, more Object) {
		s.add(func(n int, at time.Time) Object {
			session := Object{"event": "checkout.session.completed", "at": at.Unix(),
				"id": fmt.Sprint("cs_", n), "object": "checkout.session", "livemode": true, "created": at.Unix(), "status": "complete", "payment_status": "paid",
				"amount_total": 4900, "currency": "usd", "client_reference_id": text, "customer_details": Object{"email": fmt.Sprint("user", user, "@example.com"), "name": nil}}
			maps.Copy(session, more)
			return Object{"id": fmt.Sprint("evt_", n), "object": "event", "type": session["event"], "created": session["at"], "data": Object{"object": session}}
		})
	}
	events := s.planned(List, "Bearer "+Token, func(w http.ResponseWriter, r *http.Request) {
		all := slices.DeleteFunc(append([]Object{}, s.items...), func(event Object) bool {
			return number(event["created"]) < number(r.FormValue("created[gte]")) || !slices.Contains(r.Form["types[]"], event["type"].(string))
		})
		slices.Reverse(all)
		all = all[slices.IndexFunc(all, func(event Object) bool { return event["id"] == r.FormValue("starting_after") })+1:]
		size := min(len(all), pageSize(r, "limit", 10))
		write(w, http.StatusOK, Object{"object": "list", "url": "/v1/events", "has_more": size < len(all), "data": all[:size]})
	})
	routes.HandleFunc("GET /v1/events", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+StripeTestKey {
			write(w, http.StatusOK, Object{"has_more": false, "data": []Object{{"id": "evt_test", "created": time.Now().Add(time.Hour).Unix(), "data": Object{"object": Object{}}}}})
			return
		}
		events(w, r)
	})
	return s
}
