package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
	"sezwho/internal/model"
	"sezwho/internal/screen"
)

// alarmView has a null where the alarm is about no task.
type alarmView struct {
	*model.Alarm
	Task *model.TaskID `json:"task"`
}

func (a *app) alarms() *cobra.Command {
	return &cobra.Command{
		Use:   "alarms",
		Short: "List what needs a person",
		Long: `List the alarms, warnings and notices that stand, and exit 1 if any is an alarm.
Each clears itself when its cause has gone. serve and tick send them to the
channels under alarms: in sezwho.yaml, and sezwho doctor alarms tries those.`,
		Example: `  sezwho alarms || notify-send "sezwho needs you"`,
		Args:    wants(0, 0, "no arguments"),
		RunE: a.atDesk(a.watching(func(context.Context, *desk.Desk, []string) error {
			alarms := make([]alarmView, len(a.standing))
			for i, alarm := range a.standing {
				alarms[i].Alarm = alarm
				replace(alarm.Task != "", &alarms[i].Task, &alarm.Task)
				if alarm.Level == model.Alarming {
					a.raise(exitFailed)
				}
			}
			a.standing = nil
			return answer(a, alarms, func() {
				for _, alarm := range alarms {
					detail := "  " + alarm.Level.String() + " since " + a.when(alarm.RaisedAt)
					if alarm.Task != nil {
						detail += ", task " + string(*alarm.Task)
					}
					a.out.Line(styleOfLevel(alarm.Level).Strong().Of("! "+string(alarm.ID)), screen.Dim.Of(detail))
					a.field("", alarm.Text)
				}
				if len(alarms) == 0 {
					a.out.Text(screen.Plain, "No alarms.")
				}
			})
		})),
	}
}

func styleOfLevel(level model.Level) screen.Style {
	switch level {
	case model.Notice:
		return screen.Plain
	case model.Warning:
		return screen.Yellow
	default:
		return screen.Red
	}
}

// mentionStanding ends every summary, since a STOP left on looks just like a quiet night.
func (a *app) mentionStanding() {
	to := a.out
	replace(a.json, &to, a.errs)
	if a.stopped != nil {
		to.Text(screen.Red.Strong(), a.stopped.Error())
	}
	for _, alarm := range a.standing {
		if alarm.Level != model.Notice {
			a.errs.Text(styleOfLevel(alarm.Level), alarm.Level.Label()+": "+alarm.WithTask())
		}
	}
	a.stopped, a.standing = nil, nil
}
