//go:build fakeclock

package main

import (
	"context"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sezwho/internal/proc"
)

// The clock of tests starts shifted, and jumps in place of sleeping. Releases are built without it.
var (
	jumping sync.Mutex
	jumped  time.Duration
	// paused is the reading at which the last pause ended.
	paused atomic.Pointer[time.Time]
)

// A shift is time that has passed. A step is only the wall clock being set. A time to be at stops it.
func shifted() time.Time {
	if at, _, ok := dial(); ok {
		return at
	}
	step, _ := time.ParseDuration(os.Getenv("SEZWHO_CLOCK_STEP"))
	from, err := time.Parse(time.RFC3339Nano, os.Getenv("SEZWHO_CLOCK_AT"))
	if err != nil {
		from = time.Now()
	}
	return from.Add(shift() + step + jumped)
}

// dial reads a clock that a test turns while sezwho runs: a file with the time, and how long the machine has been up.
func dial() (at time.Time, up time.Duration, ok bool) {
	text, err := os.ReadFile(os.Getenv("SEZWHO_CLOCK_FILE"))
	wall, uptime, _ := strings.Cut(string(text), " ")
	at, _ = time.Parse(time.RFC3339Nano, wall)
	up, _ = time.ParseDuration(uptime)
	return at, up, err == nil
}

func shift() time.Duration {
	shift, _ := time.ParseDuration(os.Getenv("SEZWHO_CLOCK_SHIFT"))
	return shift
}

func boot() (string, time.Duration) {
	id, up := proc.Boot()
	if _, dialled, ok := dial(); ok {
		up = dialled
	}
	return id + os.Getenv("SEZWHO_CLOCK_BOOT"), up + shift()
}

func now() time.Time {
	jumping.Lock()
	defer jumping.Unlock()
	return shifted()
}

func sleepUntil(ctx context.Context, at time.Time) {
	if _, _, ok := dial(); ok {
		for ctx.Err() == nil && now().Before(at) {
			time.Sleep(2 * time.Millisecond)
		}
		return
	}
	jumping.Lock()
	defer jumping.Unlock()
	jumped += max(0, at.Sub(shifted()))
}

// pause takes real time, unless a test turns the clock.
func pause(ctx context.Context, span time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, span)
	defer cancel()
	for ctx.Err() == nil {
		at, _, ok := dial()
		if !ok {
			<-ctx.Done()
		} else if last := paused.Swap(&at); last == nil || !last.Equal(at) {
			return
		}
		time.Sleep(2 * time.Millisecond)
	}
}
