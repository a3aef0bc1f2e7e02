package doctor

import (
	"context"
	"fmt"

	"sezwho/internal/notify"
)

func (e *Exam) alarms(ctx context.Context) {
	settings, outbox := e.Desk.Config, e.Desk.Outbox()
	channels := settings.Alarms.Channels
	const how = "Add to sezwho.yaml:  alarms: {channels: {phone: $ALARM_URL}}"
	if len(channels) == 0 && len(settings.Schedules)+len(settings.Inboxes) > 0 {
		e.Report("", Fail, "work is set to run unattended, and its alarms reach nobody", how)
	} else if len(channels) == 0 {
		e.Report("", Skipped, "there is no channel, so alarms show only in commands", "")
	}
	sent := make([]error, len(channels))
	if len(channels) > 0 && !e.NoSend {
		e.Voice.Note("Sending a test alarm to each channel. --no-send leaves that out.")
		sent = notify.Broadcast(ctx, channels, e.Env, notify.Message{Title: notify.Title(outbox.Project, "a test"),
			Body: "This is a test from sezwho doctor. Nothing is wrong."})
	}
	for i, setting := range channels {
		var backlog string
		if waiting, failures := outbox.Backlog(setting.Name); failures > 0 {
			backlog = fmt.Sprintf(" (in its outbox: %d; failed tries: %d)", waiting, failures)
		}
		switch c, err := notify.Open(setting, e.Env); {
		case err != nil:
			e.Report(setting.Name, Fail, err.Error(), "Put the channel's URL in "+setting.Source()+", both here and for serve (sezwho serve install --env-file).")
		case e.NoSend:
			e.Report(setting.Name, Skipped, "a well-formed "+c.Service+" URL, and nothing was sent"+backlog, "")
		case sent[i] != nil:
			e.Report(setting.Name, Fail, "the test alarm was not sent by "+c.Service+": "+sent[i].Error()+backlog,
				"Check the URL in "+setting.Source()+", and that this machine can reach the service.")
		default:
			e.Report(setting.Name, Pass, "sent a test alarm by "+c.Service+": see that it has arrived"+backlog, "")
		}
	}
}

func (e *Exam) inboxes(context.Context) {}
