package web

import (
	"net/http"

	"sezwho/internal/desk"
)

func wakeRoutes(*http.ServeMux, string, *desk.Seat) {}
