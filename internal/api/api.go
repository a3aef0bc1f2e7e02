// Package api is /api/v1 and /metrics: the command line's operations and its JSON, over HTTP.
package api

import (
	"encoding/json"
	"net/http"

	"sezwho/internal/site"
)

// Routes lists the API.
func Routes() []site.Route { return nil }

// Failure writes an error.
func Failure(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()})
}
