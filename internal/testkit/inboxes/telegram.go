package inboxes

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"
	"unicode/utf16"
)

// Telegram is the Bot API. An offset confirms, and so erases, every update below it.
// A message with "update_id" gets that one, as after a quiet week.
func Telegram(t testing.TB) *Server {
	s, routes := newServer(t)
	s.limit = func(w http.ResponseWriter, seconds int) {
		write(w, http.StatusTooManyRequests, Object{"ok": false, "error_code": 429, "description": fmt.Sprint("Too Many Requests: retry after ", seconds),
			"parameters": Object{"retry_after": seconds}})
	}
	s.Say = func(user int, text string, more Object) {
		s.add(func(n int, at time.Time) Object {
			message := Object{"update_id": 5000 + n, "message_id": n, "date": at.Unix(), "text": text,
				"chat": Object{"id": user, "type": "private"}, "from": Object{"id": user, "is_bot": false, "first_name": "User"}}
			maps.Copy(message, more)
			return Object{"update_id": message["update_id"], "message": message}
		})
	}
	routes.Handle("/bot"+Token+"/getUpdates", s.planned(List, "", func(w http.ResponseWriter, r *http.Request) {
		s.items = slices.DeleteFunc(s.items, func(u Object) bool { return number(u["update_id"]) < number(r.FormValue("offset")) })
		write(w, http.StatusOK, Object{"ok": true, "result": append([]Object{}, s.items[:min(len(s.items), pageSize(r, "limit", 100))]...)})
	}))
	routes.HandleFunc("/bot"+Token+"/getFile", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("file_id") == "big" {
			write(w, http.StatusBadRequest, Object{"ok": false, "error_code": 400, "description": "Bad Request: file is too big"})
			return
		}
		write(w, http.StatusOK, Object{"ok": true, "result": Object{"file_path": "documents/" + r.FormValue("file_id")}})
	})
	routes.Handle("/file/bot"+Token+"/documents/{name}", s.planned(Download, "", content))
	routes.Handle("POST /bot"+Token+"/sendMessage", s.planned(Send, "", s.receive("text", func(text string) int { return len(utf16.Encode([]rune(text))) }, 4096)))
	return s
}
