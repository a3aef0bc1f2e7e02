package serve

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sezwho/internal/config"
	"sezwho/internal/desk"
	"sezwho/internal/project"
)

// shout is for a fault that no alarm can carry, since the ledger or the outbox is what has failed. It reports whether it sent that.
func shout(ctx context.Context, d *desk.Desk, fault error) bool {
	text := fmt.Sprintf("sezwho cannot record or send alarms, so nothing is being watched: %v. Run: sezwho doctor", fault)
	d.Voice.Warn(text)
	// An empty file fits on a full disk. Its time keeps each tick and restart from saying this again.
	mark := filepath.Join(d.Dir, "shouted")
	if last, err := os.Stat(mark); err == nil && d.Now().Sub(last.ModTime()).Abs() < time.Hour {
		return false
	} else if err := d.SendDirect(ctx, text); err != nil {
		d.Voice.Warn(err.Error())
		return false
	}
	_, _ = os.WriteFile(mark, nil, 0o600), os.Chtimes(mark, d.Now(), d.Now())
	return true
}

func (k *Keeper) shout(ctx context.Context, d *desk.Desk, fault error) {
	if k.shouted.due(d.Now(), k.quiet) {
		k.quiet = map[bool]time.Duration{true: time.Hour, false: 5 * time.Minute}[shout(ctx, d, fault)]
	}
}

// Unopened tells the alarm channels that no round can be done.
func Unopened(ctx context.Context, fault *project.Unopened) {
	p := fault.Project
	settings, err := lastGood(p)
	if err != nil {
		settings, _ = config.Load(p.Repo.Root)
	}
	if p.Config = settings; len(settings.Alarms.Channels) > 0 {
		shout(ctx, &desk.Desk{Project: p}, fault)
	}
}
