package forge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// MaxBody is the longest body that GitHub takes. It counts characters, so this many bytes always fit.
const MaxBody = 65536

// Action is what happened to a pull request.
type Action string

// The actions.
const (
	Opened    Action = "opened"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
)

// PullRequest is the one open pull request of a branch.
type PullRequest struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	Action Action `json:"action"`
}

type proposal struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body"`
	Head  string `json:"head,omitempty"`
	Base  string `json:"base,omitempty"`
}

type pull struct {
	Number      int
	URL         string `json:"html_url"`
	Title, Body string
	Head, Base  struct {
		Ref  string
		Repo struct{ ID int64 }
	}
}

// Propose opens the pull request of the branch head, or brings it up to date.
func (c *Client) Propose(ctx context.Context, head, base, title, body string) (result PullRequest, err error) {
	if c.token == "" {
		how := "set GH_TOKEN"
		if c.Host != publicHost {
			how = "set GH_HOST and GH_ENTERPRISE_TOKEN"
		}
		return result, fmt.Errorf("there is no token for %s: %s, or run gh auth login", c.Host, how)
	} else if len(body) > MaxBody {
		return result, errors.New("the body is longer than GitHub takes")
	}
	pulls := c.api.JoinPath("repos", c.Owner, c.Name, "pulls")
	action := Unchanged
	// Each try looks first, since a request that seemed to fail may have opened it.
	err = c.persist(ctx, func() error {
		found, err := c.find(ctx, *pulls, head)
		switch {
		case err != nil:
		case found == nil:
			action = Opened
			found, err = c.write(ctx, http.MethodPost, pulls, proposal{title, body, head, base})
		case found.Title != title || strings.TrimSpace(found.Body) != strings.TrimSpace(body):
			action = Updated
			found, err = c.write(ctx, http.MethodPatch, pulls.JoinPath(strconv.Itoa(found.Number)), proposal{Title: title, Body: body})
		}
		if err == nil {
			result = PullRequest{found.Number, found.URL, action}
		}
		return err
	})
	return result, err
}

func (c *Client) write(ctx context.Context, method string, to *url.URL, content proposal) (*pull, error) {
	answer, _, err := c.send(ctx, method, to, &content)
	if err != nil {
		return nil, err
	}
	var written pull
	if err := json.Unmarshal(answer, &written); err != nil || written.Number == 0 {
		return nil, &failure{message: "what came back is not a pull request"}
	}
	return &written, nil
}

// find returns the open pull request of a branch, or nil once every page has been read.
func (c *Client) find(ctx context.Context, first url.URL, head string) (*pull, error) {
	const mostPages = 100
	first.RawQuery = url.Values{"state": {"open"}, "head": {c.Owner + ":" + head}, "per_page": {"100"}}.Encode()
	page := &first
	for range mostPages {
		listed, next, err := get[[]pull](ctx, c, page)
		if err != nil {
			return nil, err
		}
		for _, p := range listed {
			// A fork's branch may have the same name.
			if p.Head.Ref == head && p.Head.Repo.ID == p.Base.Repo.ID {
				return &p, nil
			}
		}
		if page = next; page == nil {
			return nil, nil
		}
	}
	return nil, errors.New("GitHub's list of pull requests does not end")
}
