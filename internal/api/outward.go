package api

import (
	"context"

	"sezwho/internal/desk"
	"sezwho/internal/intake"
	"sezwho/internal/redact"
)

// outwardEndpoints send something off the machine, past the same gates as the command line.
func outwardEndpoints() []endpoint {
	return []endpoint{
		op("reply", "POST /tasks/{id}/reply", "Reply to whoever sent a task through an inbox", operators, func(ctx context.Context, c call, in replying) (desk.TaskView, error) {
			return intake.Reply(ctx, c.Desk, intake.Response{Task: c.task(), Text: in.Text, Claim: in.Claim})
		}),
		op("publish", "POST /publish", "Push verified and accepted work, and open its pull request", operators, publish),
	}
}

type replying struct {
	words
	Claim bool `json:"claim,omitempty" jsonschema:"The reply is all that was asked: mark the task claimed"`
}

type publishing struct {
	Remote       string `json:"remote,omitempty"`
	Branch       string `json:"branch,omitempty"`
	DryRun       bool   `json:"dry_run,omitempty"`
	NoOwnCommits bool   `json:"no_own_commits,omitempty"`
}

type publication struct {
	desk.Publication
	Error string `json:"error,omitempty" jsonschema:"What went wrong after the push"`
}

func publish(ctx context.Context, c call, in publishing) (publication, error) {
	p, err := c.Desk.Publish(ctx, desk.Destination{Remote: in.Remote, Branch: in.Branch, DryRun: in.DryRun, NoOwnCommits: in.NoOwnCommits, Env: c.Env})
	if err != nil && p.Pushed {
		return publication{p, redact.Text(err.Error())}, nil
	}
	return publication{Publication: p}, err
}
