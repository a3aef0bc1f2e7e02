package notify

import (
	"time"

	"sezwho/internal/config"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

// lastDigest is the day that a channel's last digest was for, and when it was sent.
type lastDigest struct {
	Day    string       `json:"day"`
	At     time.Time    `json:"at"`
	Uptime model.Uptime `json:"uptime"`
	Mark   ledger.Mark  `json:"mark"`
}

// digestDay is the last date whose time for a digest has come. It goes by the
// clock's face, so an hour that is skipped or repeated still gives each date once.
func digestDay(setting *config.Digest, now time.Time) string {
	now = now.In(setting.Zone)
	year, month, day := now.Date()
	if now.Hour()*60+now.Minute() < setting.Hour*60+setting.Minute {
		day--
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// start makes the first digest wait for its time of day.
func (d *lastDigest) start(setting *config.Digest, now time.Time, uptime model.Uptime, end ledger.Mark) {
	if setting == nil {
		*d = lastDigest{}
	} else if d.Day == "" {
		*d = lastDigest{digestDay(setting, now), now, uptime, end}
	}
}

func (d *lastDigest) due(setting *config.Digest, now time.Time, uptime model.Uptime) bool {
	if setting == nil {
		return false
	}
	// A clock that was once far ahead must not silence every digest until then.
	day := digestDay(setting, now)
	return day > d.Day || day < d.Day && uptime.Since(d.Uptime) > 24*time.Hour
}
