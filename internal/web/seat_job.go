package web

import (
	"context"
	"net/http"

	"sezwho/internal/desk"
	"sezwho/internal/job"
	"sezwho/internal/model"
)

func jobRoutes(routes *http.ServeMux, token string, seat *desk.Seat) {
	routes.Handle("POST /run/job/add", handle(token, withJobGrant(seat, func(ctx context.Context, d *desk.Desk, l job.Launch) (job.View, error) {
		return job.Add(ctx, d, l, seat.Workspace)
	})))
	routes.Handle("POST /run/job/check", handle(token, withJobGrant(seat, func(ctx context.Context, d *desk.Desk, names []model.JobName) (job.Checkpoint, error) {
		return job.Check(ctx, d, names), nil
	})))
	routes.Handle("POST /run/job/list", handle(token, withJobGrant(seat, func(ctx context.Context, d *desk.Desk, _ struct{}) ([]job.View, error) {
		return job.List(ctx, d)
	})))
	routes.Handle("POST /run/job/end", handle(token, withJobGrant(seat, job.End)))
}

func withJobGrant[In, Out any](seat *desk.Seat, operation func(context.Context, *desk.Desk, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, err error) {
		d, err := seat.Granted(model.MayJob)
		if err != nil {
			return out, err
		}
		return operation(ctx, d, in)
	}
}

// AddJob is job.Add.
func (s *Seat) AddJob(ctx context.Context, l job.Launch) (job.View, error) {
	return post[job.View](ctx, s, "job/add", l)
}

// CheckJobs is job.Check.
func (s *Seat) CheckJobs(ctx context.Context, names []model.JobName) (job.Checkpoint, error) {
	return post[job.Checkpoint](ctx, s, "job/check", names)
}

// ListJobs is job.List.
func (s *Seat) ListJobs(ctx context.Context) ([]job.View, error) {
	return post[[]job.View](ctx, s, "job/list", struct{}{})
}

// EndJob is job.End.
func (s *Seat) EndJob(ctx context.Context, e job.Ending) (job.View, error) {
	return post[job.View](ctx, s, "job/end", e)
}
