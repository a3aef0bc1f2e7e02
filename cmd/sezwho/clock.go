//go:build !fakeclock

package main

import (
	"context"
	"time"

	"sezwho/internal/proc"
)

func now() time.Time { return time.Now() }

func boot() (string, time.Duration) { return proc.Boot() }

// sleepUntil looks at the wall clock again and again, since a timer stands
// still while a laptop is asleep.
func sleepUntil(ctx context.Context, at time.Time) {
	for at = at.Round(0); ctx.Err() == nil && time.Now().Before(at); {
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Until(at), 10*time.Second)):
		}
	}
}

func pause(ctx context.Context, span time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
}
