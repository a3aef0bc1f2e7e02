package web

import (
	"context"
	"sync"
	"time"

	"sezwho/internal/ledger"
)

// lookEvery also spaces the news, so that a burst of writes wakes the pages once.
const lookEvery = 250 * time.Millisecond

// watcher reads a ledger's position for all who wait on it. It polls, since most writes are another process's, and only while someone waits.
type watcher struct {
	ledger *ledger.Ledger

	mu      sync.Mutex
	waiting int
	// current is nil while nothing polls.
	current *sighting
}

// sighting is a position, until outdated is closed.
type sighting struct {
	position int64
	err      error
	outdated chan struct{}
}

func (w *watcher) await(ctx context.Context, position int64) (int64, error) {
	w.mu.Lock()
	if w.waiting++; w.current == nil {
		w.current = &sighting{position: -1, outdated: make(chan struct{})}
		go w.look()
	}
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.waiting--
	}()
	for {
		w.mu.Lock()
		seen := w.current
		w.mu.Unlock()
		if seen.err != nil || seen.position > max(position, -1) {
			return seen.position, seen.err
		}
		select {
		case <-seen.outdated:
		case <-ctx.Done():
			return position, ctx.Err()
		}
	}
}

func (w *watcher) look() {
	position, err := w.ledger.Position(context.Background())
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == 0 {
		w.current = nil
		return
	}
	if old := w.current; position != old.position || err != nil || old.err != nil {
		w.current = &sighting{position, err, make(chan struct{})}
		close(old.outdated)
	}
	time.AfterFunc(lookEvery, w.look)
}
