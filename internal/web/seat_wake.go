package web

import (
	"context"
	"net/http"

	"sezwho/internal/desk"
	"sezwho/internal/model"
)

func wakeRoutes(routes *http.ServeMux, token string, seat *desk.Seat) {
	routes.Handle("POST /run/owing", handle(token, seat.Owing))
	routes.Handle("POST /run/show-task", handle(token, seat.ShowTask))
	routes.Handle("POST /run/note-task", handle(token, seat.NoteTask))
	routes.Handle("POST /run/claim-task", handle(token, seat.ClaimTask))
	routes.Handle("POST /run/follow-up", handle(token, seat.FollowUp))
	routes.Handle("POST /run/collect", handle(token, seat.Collect))
	routes.Handle("POST /run/add", handle(token, seat.Add))
	routes.Handle("POST /run/publish", handle(token, seat.Publish))
	routes.Handle("POST /run/command", handle(token, seat.Command))
}

// Owing is desk.Seat.Owing.
func (s *Seat) Owing(ctx context.Context) ([]desk.TaskView, error) {
	return post[[]desk.TaskView](ctx, s, "owing", struct{}{})
}

// ShowTask is desk.Seat.ShowTask.
func (s *Seat) ShowTask(ctx context.Context, id model.TaskID) (desk.TaskView, error) {
	return post[desk.TaskView](ctx, s, "show-task", id)
}

// NoteTask is desk.Seat.NoteTask.
func (s *Seat) NoteTask(ctx context.Context, about desk.AboutTask) (desk.TaskView, error) {
	return post[desk.TaskView](ctx, s, "note-task", about)
}

// ClaimTask is desk.Seat.ClaimTask.
func (s *Seat) ClaimTask(ctx context.Context, about desk.AboutTask) (desk.Answer, error) {
	return post[desk.Answer](ctx, s, "claim-task", about)
}

// FollowUp is desk.Seat.FollowUp.
func (s *Seat) FollowUp(ctx context.Context, why string) (model.FollowUpAsked, error) {
	return post[model.FollowUpAsked](ctx, s, "follow-up", why)
}

// Collect is desk.Seat.Collect.
func (s *Seat) Collect(ctx context.Context) ([]desk.Parcel, error) {
	return post[[]desk.Parcel](ctx, s, "collect", struct{}{})
}

// Add is desk.Seat.Add.
func (s *Seat) Add(ctx context.Context, r desk.Request) (desk.TaskView, error) {
	return post[desk.TaskView](ctx, s, "add", r)
}

// Publish is desk.Seat.Publish.
func (s *Seat) Publish(ctx context.Context, dryRun bool) (desk.Publication, error) {
	return post[desk.Publication](ctx, s, "publish", dryRun)
}

// Command is desk.Seat.Command.
func (s *Seat) Command(ctx context.Context, o desk.Order) (desk.Ran, error) {
	return post[desk.Ran](ctx, s, "command", o)
}
