package forge

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// At returns the repository OWNER/NAME behind an API's address.
func At(api *url.URL, repository, token string) *Repository {
	owner, name, _ := strings.Cut(repository, "/")
	return &Repository{Host: api.Host, Owner: owner, Name: name, api: *api, token: token}
}

// Issues reads one page of issues and pull requests, each still as JSON, and returns the query for the next, or nil.
func (c *Client) Issues(ctx context.Context, query url.Values) (page []json.RawMessage, next url.Values, err error) {
	from := c.endpoint("issues")
	from.RawQuery = query.Encode()
	page, link, err := get[[]json.RawMessage](ctx, c, from)
	if link != nil {
		next = link.Query()
	}
	return page, next, err
}

// Comment adds a comment to an issue. It is tried once.
func (c *Client) Comment(ctx context.Context, issue, body string) error {
	_, _, err := c.send(ctx, http.MethodPost, c.endpoint("issues", issue, "comments"), &proposal{Body: body})
	return err
}

// RateLimit returns how long GitHub asks to be left alone, if that is what an error says.
func RateLimit(err error, now time.Time) (wait time.Duration, limited bool) {
	f, failed := errors.AsType[*failure](err)
	if !failed || f.status != http.StatusTooManyRequests && f.status != http.StatusForbidden {
		return 0, false
	}
	return f.pause(0, now)
}
