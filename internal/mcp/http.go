// Package mcp gives an agent its commands as MCP tools.
package mcp

import "sezwho/internal/site"

// Routes serves MCP over HTTP.
func Routes() []site.Route { return nil }
