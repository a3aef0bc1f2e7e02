package e2e

import (
	"strings"
	"testing"
	"time"
)

func TestADeadlineWarnsAtHalfAndAlarmsAtTheBreach(t *testing.T) {
	t.Parallel()
	phone := newListener(t)
	d := newRepo(t, files{"sezwho.yaml": "alarms: {channels: {phone: $ALARM_URL}}"}).in(".", "ALARM_URL=generic+"+phone.URL).dial("2027-01-01T05:00:00Z")
	id := d.add("Answer the order", "--due", "50m")
	d.pass(24 * time.Minute).sezwho("tick").exits(0).neverSays(id)
	d.pass(time.Minute).sezwho("tick").exits(0).says("Warning: Task "+id, "half of its time")
	d.pass(25 * time.Minute).sezwho("tick").exits(0)
	d.pass(time.Second).sezwho("tick").exits(1).says("Alarm: Task "+id, "missed its deadline of Fri 1 Jan 05:50")
	d.pass(time.Minute).sezwho("tick", "--json").exits(1).says(`"task": "` + id)
	sameList(t, "alarms", d.episodes(), "warning deadline:"+id, "alarm deadline:"+id)
	sent := phone.take()
	equal(t, "messages, within one cooldown", len(sent), 2)
	contains(t, strings.Join(sent, "\n"), "half of its time", "missed its deadline")
	d.sezwho("take", id).exits(0)
	d.sezwho("claim", id)
	d.sezwho("tick").exits(0).says("Warning: Task "+id, "no reply or other evidence")
	d.sezwho("cancel", id).exits(0)
	d.sezwho("alarms").exits(0).says("No alarms")
}

func TestADeadlineThatNoWakeCanMeetWarnsAtOnce(t *testing.T) {
	t.Parallel()
	d := scheduled(t, "", `schedules: {w: {cron: "0 6,20 * * *", prompt: Look}}`)
	id := d.add("Answer the order", "--due", "8h")
	d.sezwho("tick").exits(0).neverSays(id)
	d.pass(time.Hour).sezwho("tick").exits(0).says("Task "+id, "no wake is scheduled before then")
}

func TestAPromiseKeepsTheSameClock(t *testing.T) {
	t.Parallel()
	d := newRepo(t, shellProject).dial(time.Now().UTC().Format(time.RFC3339))
	s := d.talk("one")
	s.say("Thanks")
	s.reply("I'll follow up on the changelog in 2 hours.")
	id := d.titled("changelog")
	d.pass(61 * time.Minute).sezwho("tick").exits(0).says("Warning: Task " + id)
	d.pass(time.Hour).sezwho("tick").exits(1).says("Alarm: Task " + id)
}
