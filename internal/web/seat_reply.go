package web

import (
	"net/http"

	"sezwho/internal/desk"
)

func replyRoutes(*http.ServeMux, string, *desk.Seat) {}
