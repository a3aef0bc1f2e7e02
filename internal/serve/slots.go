package serve

import (
	"time"

	"sezwho/internal/config"
	"sezwho/internal/model"
)

// reckoning is what is due for one schedule.
type reckoning struct {
	// record is the event to write first, after which the schedule is reckoned again.
	record model.Body
	slot   time.Time
}

// reckon holds each slot up to now against those that have fired. It is pure.
func reckon(s config.Schedule, state *model.Schedule, now time.Time, why model.Hindrance, fired func(slot time.Time) bool) reckoning {
	// A new schedule has the slot of this very minute, in which cron may have started us. After
	// the clock has gone back, its slots come again: those that never really came must not be lost.
	if timing := s.Times.String(); state.Timing != timing || state.Through.After(now.Add(time.Minute)) {
		return reckoning{record: model.Timed{Timing: timing, From: now.UTC().Truncate(time.Minute).Add(-time.Second)}}
	}
	missed := model.SlotsMissed{Why: why}
	miss := func(slot time.Time) {
		if missed.Last, missed.Count = slot, missed.Count+1; missed.Count == 1 {
			missed.First = slot
		}
	}
	var newest time.Time
	for slot := s.Times.Next(state.Through); !slot.IsZero() && !slot.After(now); slot = s.Times.Next(slot) {
		if !slot.After(state.Furthest) && fired(slot) {
			continue
		} else if !newest.IsZero() {
			miss(newest)
		}
		newest = slot
	}
	if !newest.IsZero() && now.Sub(newest) > time.Duration(s.Grace) {
		miss(newest)
		missed.CatchUp = !s.Skip
	}
	switch {
	case missed.Count > 0:
		return reckoning{record: missed}
	case newest.IsZero() && !s.Skip:
		return reckoning{slot: state.Owed}
	}
	return reckoning{slot: newest}
}
