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

// Blind answers as Discord does a bot that may not read the history.
func Blind(_ *Server, w http.ResponseWriter) bool {
	write(w, http.StatusOK, []Object{})
	return true
}

// Discord is the REST API for the channel 7, where what the bot sends is listed too. In the channel 8 it may not read the history.
func Discord(t testing.TB) *Server {
	const bot = "Bot " + Token
	s, routes := newServer(t)
	s.limit = func(w http.ResponseWriter, seconds int) {
		w.Header().Set("Retry-After", fmt.Sprint(seconds))
		write(w, http.StatusTooManyRequests, Object{"message": "You are being rate limited.", "retry_after": float64(seconds) - 0.43, "global": false})
	}
	message := func(author Object, text any, at time.Time) Object {
		return Object{"id": fmt.Sprint((at.UnixMilli() - 1420070400000) << 22), "type": 0, "content": text, "timestamp": at, "author": author}
	}
	s.Say = func(user int, text string, more Object) {
		s.add(func(_ int, at time.Time) Object {
			said := message(Object{"id": fmt.Sprint(user), "username": "user"}, text, at)
			maps.Copy(said, more)
			return said
		})
	}
	routes.Handle("GET /channels/7/messages", s.planned(List, bot, func(w http.ResponseWriter, r *http.Request) {
		page := slices.DeleteFunc(append([]Object{}, s.items...), func(m Object) bool { return number(m["id"]) <= number(r.FormValue("after")) })
		if size := min(len(page), pageSize(r, "limit", 50)); r.FormValue("after") != "" {
			page = page[:size]
		} else {
			page = page[len(page)-size:]
		}
		slices.Reverse(page)
		write(w, http.StatusOK, page)
	}))
	routes.Handle("POST /channels/7/messages", s.planned(Send, bot, func(w http.ResponseWriter, r *http.Request) {
		before := len(s.sent)
		if s.receive("content", utf8.RuneCountInString, 2000)(w, r); len(s.sent) > before {
			s.count++
			s.items = append(s.items, message(Object{"id": "4711", "bot": true}, s.sent[before]["content"], s.At(s.count)))
		}
	}))
	routes.HandleFunc("GET /channels/7", func(w http.ResponseWriter, _ *http.Request) {
		channel := Object{"last_message_id": nil}
		if len(s.items) > 0 {
			channel["last_message_id"] = s.items[len(s.items)-1]["id"]
		}
		write(w, http.StatusOK, channel)
	})
	routes.HandleFunc("GET /channels/8", func(w http.ResponseWriter, _ *http.Request) { write(w, http.StatusOK, Object{"last_message_id": "1"}) })
	routes.HandleFunc("GET /channels/8/messages", func(w http.ResponseWriter, _ *http.Request) { write(w, http.StatusOK, []Object{}) })
	routes.Handle("GET /attachments/{name}", s.planned(Download, "", content))
	return s
}
