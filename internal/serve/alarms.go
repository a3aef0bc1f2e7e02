package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sezwho/internal/desk"
	"sezwho/internal/model"
)

// The ids of alarms. Those that end in a colon are followed by what they are about.
const (
	deadAlarm      = "serve"
	settingsAlarm  = "settings"
	clockAlarm     = "clock"
	stopAlarm      = "stop"
	heartbeatAlarm = "heartbeat"
	laneAlarm      = "serve:"
	unkeptAlarm    = "unkept:"
	missedAlarm    = "missed:"
	wakeAlarm      = "wake:"
	deadlineAlarm  = "deadline:"
	brokenAlarm    = "broken:"
	uncheckedAlarm = "unchecked:"
	waitingAlarm   = "waiting:"
	questionAlarm  = "question:"
	mailAlarm      = "mail:"
	limitAlarm     = "limit:"
	queueAlarm     = "queue:"
)

func when(d *desk.Desk, at time.Time) string {
	return at.In(d.Now().Location()).Format("Mon 2 Jan 15:04 MST")
}

func sentence(err error) string {
	text := strings.TrimSuffix(err.Error(), ".")
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// survey remembers the last look at the tasks, so that an idle round reads none.
type survey struct {
	pacer
	position int64
}

// raise sets all the alarms that are the round's. Its error is that they could not be written.
func (k *Keeper) raise(ctx context.Context, d *desk.Desk, fault error) error {
	conditions := desk.Conditions{settingsAlarm: {}}
	if k.settings.fault != nil {
		conditions[settingsAlarm] = model.Raised{Text: sentence(k.settings.fault)}
	}
	position, err := d.Ledger.Position(ctx)
	if err != nil {
		return err
	}
	if k.surveyed.due(d.Now(), time.Minute) || position != k.surveyed.position {
		k.surveyed.position = position
		fault = errors.Join(fault, Review(ctx, d))
	}
	results := k.lanes.results()
	results["round"] = errors.Join(fault, takePulse(ctx, d, conditions), watchKeeper(ctx, d, conditions))
	if stalled := k.Health(); stalled != nil {
		results[observerLane] = stalled
	}
	for name, err := range results {
		id := laneAlarm + model.AlarmID(name)
		if conditions[id] = (model.Raised{}); err != nil {
			conditions[id] = model.Raised{Text: fmt.Sprintf("The %s cannot be kept up: %v", name, err)}
		}
	}
	return cmp.Or(ctx.Err(), d.SetConditions(ctx, conditions, unkeptAlarm))
}

// Review sets the alarms that follow from the ledger and the time alone.
func Review(ctx context.Context, d *desk.Desk) error {
	conditions := desk.Conditions{}
	if err := cmp.Or(watchWakes(ctx, d, conditions), watchDeadlines(ctx, d, conditions), watchTasks(ctx, d, conditions)); err != nil {
		return err
	}
	return cmp.Or(keepWords(ctx, d, conditions, wakeAlarm, limitAlarm), d.SetConditions(ctx, conditions, reviewed()...))
}

// keepWords leaves standing alarms of these kinds as they are. New words are sent, and the same fault in one more run is no news.
func keepWords(ctx context.Context, d *desk.Desk, conditions desk.Conditions, prefixes ...string) error {
	standing, err := d.Ledger.Alarms(ctx)
	for _, alarm := range standing {
		if conditions[alarm.ID].Text != "" && isOf(alarm, prefixes) {
			conditions[alarm.ID] = alarm.Raised
		}
	}
	return err
}

func isOf(alarm *model.Alarm, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(string(alarm.ID), prefix) })
}

func reviewed() []string {
	return []string{missedAlarm, wakeAlarm, deadlineAlarm, waitingAlarm, questionAlarm, mailAlarm, limitAlarm}
}

// Refresh is Review for a command that shows alarms. It acts only while one of them stands, which
// might otherwise outlive its cause: where nobody runs serve or tick, a deadline is just a flag in lists.
func Refresh(ctx context.Context, d *desk.Desk) error {
	standing, err := d.Ledger.Alarms(ctx)
	if slices.ContainsFunc(standing, func(a *model.Alarm) bool {
		return isOf(a, append(reviewed(), brokenAlarm, uncheckedAlarm, queueAlarm))
	}) {
		return Review(ctx, d)
	}
	return err
}

func (k *Keeper) tellAlarms(ctx context.Context, d *desk.Desk) error {
	standing, err := d.Ledger.Alarms(ctx)
	if err != nil {
		return err
	}
	before := k.standing
	k.standing = map[model.AlarmID]*model.Alarm{}
	for _, alarm := range standing {
		if k.standing[alarm.ID] = alarm; before[alarm.ID] == nil || before[alarm.ID].Level != alarm.Level {
			k.tell(News{Raised: alarm})
		}
		delete(before, alarm.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(before)) {
		k.tell(News{Cleared: before[id]})
	}
	return nil
}
