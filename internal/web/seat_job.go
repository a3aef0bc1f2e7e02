package web

import (
	"net/http"

	"sezwho/internal/desk"
)

func jobRoutes(*http.ServeMux, string, *desk.Seat) {}
