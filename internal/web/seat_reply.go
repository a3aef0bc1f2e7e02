package web

import (
	"context"
	"errors"
	"net/http"

	"sezwho/internal/desk"
	"sezwho/internal/gate"
	"sezwho/internal/intake"
)

// replied carries STOP beside the task, since an error would lose its exit code on the way.
type replied struct {
	Task desk.TaskView `json:"task"`
	Stop *gate.Stop    `json:"stop"`
}

func replyRoutes(routes *http.ServeMux, token string, seat *desk.Seat) {
	routes.Handle("POST /run/reply", handle(token, func(ctx context.Context, r intake.Response) (replied, error) {
		task, err := intake.ReplyFrom(ctx, seat, r)
		if stop, stopped := errors.AsType[*gate.Stop](err); stopped {
			return replied{Stop: stop}, nil
		}
		return replied{Task: task}, err
	}))
}

// Reply is intake.ReplyFrom.
func (s *Seat) Reply(ctx context.Context, r intake.Response) (desk.TaskView, error) {
	answer, err := post[replied](ctx, s, "reply", r)
	if answer.Stop != nil {
		err = answer.Stop
	}
	return answer.Task, err
}
