package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"

	"sezwho/internal/desk"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
	"sezwho/internal/project"
	"sezwho/internal/redact"
	"sezwho/internal/run"
	"sezwho/internal/site"
)

func runEndpoints() []endpoint {
	return []endpoint{
		op("listRuns", "GET /runs", "List and search runs, newest first", onlookers, listRuns),
		op("showRun", "GET /runs/{id}", "Show a run", onlookers, func(ctx context.Context, c call, _ nothing) (desk.RunView, error) {
			found, err := c.Desk.Ledger.Run(ctx, model.RunID(c.id))
			if err != nil {
				return desk.RunView{}, err
			}
			return desk.ViewRun(found), nil
		}),
		op("diff", "GET /tasks/{id}/diff", "Show what a task's work changed", readers, func(ctx context.Context, c call, q diffQuery) (desk.PatchView, error) {
			// A run's id must not get through here, since runs are not for a reviewer.
			task, err := c.Desk.Ledger.Task(ctx, c.task())
			if err != nil {
				return desk.PatchView{}, err
			}
			return diff(ctx, call{c.Visit, string(task.ID)}, q)
		}),
		op("diffRun", "GET /runs/{id}/diff", "Show what a run changed", onlookers, diff),
		stream("log", "GET "+root+"/runs/{id}/log", "Read a run's log. A task's id stands for its latest run", onlookers, "text/plain; charset=utf-8", log),
		op("acceptRun", "POST /runs/{id}/accept", "Accept the settings that changed in a run's lasting workspace", operators, func(ctx context.Context, c call, _ nothing) (desk.RunView, error) {
			return c.Desk.AcceptSettings(ctx, model.RunID(c.id))
		}),
		op("stopRun", "POST /runs/{id}/stop", "End one run. A task's id stands for its latest run", operators, stopRun),
	}
}

type runQuery struct {
	paging
	Task    model.TaskID `json:"task,omitempty"`
	Agent   string       `json:"agent,omitempty"`
	Outcome string       `json:"outcome,omitempty"`
	Verdict string       `json:"verdict,omitempty"`
	Live    bool         `json:"live,omitempty" jsonschema:"Only those that have yet to end"`
}

func listRuns(ctx context.Context, c call, q runQuery) (pageOf[desk.RunView], error) {
	limit, err := q.size()
	verdict, badVerdict := oneOf("verdict", model.Verdict(q.Verdict), model.Pass, model.Fail, model.Unknown)
	outcome, badOutcome := oneOf("outcome", model.Outcome(q.Outcome), model.Finished, model.Crashed, model.Timeout, model.Stopped, model.Limit,
		model.Auth, model.Budget, model.Unreadable, model.Lost, model.NotStarted)
	if err := cmp.Or(err, badVerdict, badOutcome); err != nil {
		return pageOf[desk.RunView]{}, err
	}
	page, err := c.Desk.RunPage(ctx, ledger.RunQuery{Task: q.Task, Agent: q.Agent, Outcome: outcome, Verdict: verdict, Live: q.Live, Search: q.Search, Limit: limit, After: q.Cursor})
	return paged(page), err
}

type diffQuery struct {
	Paths []string `json:"path,omitempty" jsonschema:"Only these paths"`
	Stat  bool     `json:"stat,omitempty" jsonschema:"Only the files, and how much each changed"`
}

func diff(ctx context.Context, c call, q diffQuery) (desk.PatchView, error) {
	const most = 8 << 20
	patch, err := c.Desk.FindPatch(ctx, c.id)
	if patch.Only, patch.Stat = q.Paths, q.Stat; err != nil {
		return desk.PatchView{}, err
	}
	text, cut, err := c.Desk.Diff(ctx, patch, most)
	if cut {
		return desk.PatchView{}, model.Refusal("the diff is over 8 MB: list its files with ?stat, and ask for some with ?path=")
	} else if !c.Private {
		text = redact.Text(text)
	}
	return desk.PatchView{Base: patch.From, Commit: patch.To, Patch: text}, err
}

type logQuery struct {
	Part   string `json:"part,omitempty" jsonschema:"agent (the default), checks or brief"`
	Follow bool   `json:"follow,omitempty" jsonschema:"Go on until the run ends"`
}

func log(w http.ResponseWriter, r *http.Request, c call, q logQuery) error {
	part, err := oneOf("part", cmp.Or(q.Part, "agent"), "agent", "checks", "brief")
	switch {
	case err != nil:
		return err
	case q.Follow && part != "agent":
		return model.Misuse("only the agent's log can be followed")
	}
	id, logs, err := c.Desk.FindLogs(r.Context(), c.id, part == "checks")
	if err == nil && !c.Private {
		err = c.mayRead(r.Context(), id, part)
	}
	if err != nil {
		return err
	}
	to, end := io.Writer(flushing{w}), func() error { return nil }
	if !c.Private {
		filter := redact.NewWriter(to)
		to, end = filter, filter.Close
	}
	switch part {
	case "checks":
		err = run.CopyCheckLogs(to, logs)
	case "brief":
		err = run.CopyLog(r.Context(), c.Desk, id, to, filepath.Join(logs, project.BriefFile), false)
	default:
		err = run.CopyLog(r.Context(), c.Desk, id, to, c.Desk.AgentLog(id), q.Follow)
	}
	if err != nil {
		return err
	}
	return end()
}

// mayRead is given no id for the checks of a task that was claimed by hand.
func (c call) mayRead(ctx context.Context, id model.RunID, part string) (err error) {
	r := new(model.Run)
	if id != "" {
		if r, err = c.Desk.Ledger.Run(ctx, id); err != nil {
			return err
		}
	}
	switch {
	case part == "brief":
		return c.MayReadBrief()
	case part == "agent":
		// A veil needs the log's text, and these bytes are in the agent program's own encoding.
		veil, err := c.MayReadAgent(ctx, r)
		if veil != nil {
			return site.ErrPrivate
		}
		return err
	case r.Wake != nil:
		return nil
	}
	task, err := c.Desk.Ledger.Task(ctx, cmp.Or(r.Task, c.task()))
	if err != nil {
		return err
	}
	return cmp.Or(c.MayReadWork(r), c.MayReadChecks(task))
}

// flushing sends each piece at once.
type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(data []byte) (int, error) {
	n, err := f.w.Write(data)
	return n, errors.Join(err, http.NewResponseController(f.w).Flush())
}

type stopping struct {
	Reason string `json:"reason,omitempty"`
}

func stopRun(ctx context.Context, c call, in stopping) (run.Stopping, error) {
	id, _, err := c.Desk.FindLogs(ctx, c.id, false)
	if err != nil {
		return run.Stopping{}, err
	}
	found, err := c.Desk.Ledger.Run(ctx, id)
	if err != nil {
		return run.Stopping{}, err
	}
	return run.Halt(ctx, c.Desk, in.Reason, found)
}
