package page

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"sezwho/internal/site"
)

const (
	// fastest is the least time between two drawings, however many writes and pages there are.
	fastest = time.Second
	// heartbeat brings what is not in the ledger: the time, STOP, the observer's rounds and the jobs' samples.
	heartbeat = 5 * time.Second
)

// audience is the open pages that may see the same drawing.
type audience struct {
	project           string
	role              site.Role
	private, overview bool
}

// drawing is the latest for one audience.
type drawing struct {
	sync.Mutex
	at       time.Time
	position int64
	markup   string
}

// broadcast draws once for all the pages that are open.
type broadcast struct {
	mu       sync.Mutex
	drawings map[audience]*drawing
}

func (b *broadcast) drawingFor(a audience) *drawing {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drawings == nil {
		b.drawings = map[audience]*drawing{}
	}
	b.drawings[a] = cmp.Or(b.drawings[a], &drawing{})
	return b.drawings[a]
}

// latest draws again if the drawing is of an earlier position, or no newer than a time.
func (d *drawing) latest(ctx context.Context, v *visit, a audience, position int64, after time.Time) (markup string, _ int64, at time.Time, err error) {
	d.Lock()
	defer d.Unlock()
	if d.position >= position && d.at.After(after) {
		return d.markup, d.position, d.at, nil
	}
	time.Sleep(time.Until(d.at.Add(fastest)))
	// Others wait for this drawing, so it is finished even if this page has closed.
	ctx = context.WithoutCancel(ctx)
	p, err := pulseOf(ctx, v.Desk, v.Role)
	if err == nil {
		markup, err = draw("pulse", p)
	}
	if err == nil && a.overview {
		var o *overview
		var body string
		if o, err = readOverview(ctx, v.Visit); err == nil {
			body, err = draw("overview", o)
		}
		markup += body
	}
	if err == nil {
		d.at, d.position, d.markup = time.Now(), p.Position, "data: "+strings.ReplaceAll(markup, "\n", "\ndata: ")+"\n\n"
	}
	return d.markup, d.position, d.at, err
}

// stream sends parts of the page as server-sent events. On any fault it ends, and the page then says that it is stale.
func (b *broadcast) stream(v *visit) error {
	ctx := v.r.Context()
	a := audience{v.Desk.Dir, v.Role, v.Private, v.param("page") == string(pushed)}
	shared, out := b.drawingFor(a), http.NewResponseController(v.w)
	position, err := v.Desk.Ledger.Position(ctx)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("Cache-Control", "no-store")
	v.w.Header().Set("X-Accel-Buffering", "no")
	for at := time.Now().Add(-fastest); ctx.Err() == nil; {
		var markup string
		if markup, position, at, err = shared.latest(ctx, v, a, position, at); err != nil {
			v.Desk.Voice.Warn("the page could not be brought up to date: " + err.Error())
			return err
		}
		_, err = fmt.Fprint(v.w, "retry: 1000\n", personal(markup, v.Base, v.CSRF))
		if err := cmp.Or(err, out.Flush()); err != nil {
			return err
		}
		quiet, cancel := context.WithDeadline(ctx, at.Add(heartbeat))
		_, _ = v.Await(quiet, position)
		cancel()
	}
	return nil
}
