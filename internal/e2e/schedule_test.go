package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"sezwho/internal/serve"
)

// scheduled is a project whose agent signs "woke" and then runs a script, at 05:00 on a Friday.
func scheduled(t *testing.T, script, settings string) *dial {
	r := racedRepo(t, shellProject)
	agent := r.outside("bin", files{"agent": "#!/bin/bash\necho $SEZWHO_RUN >> \"$OUT/woke\"\n" + script}) + "/agent"
	r.write(files{"sezwho.yaml": "agent: a\nattempts: 1\nagents: {a: {command: " + agent + "}}\n" + settings + "\n"})
	r.commit("Settings")
	return r.dial("2027-01-01T05:00:00Z")
}

func (d *dial) woke() int { return len(strings.Fields(d.sign("woke"))) }

// slots returns how many have fired, been missed and been caught up, and why they were missed.
func (d *dial) slots() string {
	s := decode[[]serve.ScheduleView](d.sezwho("schedules", "--json").exits(0))[0]
	words := []string{fmt.Sprint(s.Fired, s.Missed, s.CaughtUp)}
	for _, miss := range s.Misses {
		words = append(words, string(miss.Why))
	}
	return strings.Join(words, " ")
}

func TestASlotFiresOnceHoweverManyTick(t *testing.T) {
	t.Parallel()
	d := scheduled(t, "", `schedules: {w: {cron: "0 6 * * *", prompt: Look}}`)
	d.sezwho("schedules").exits(0).says("2027-01-01 06:00", "Nothing wakes until")
	d.sezwho("tick").exits(0)
	d.pass(62*time.Minute).sezwho("tick", "--no-agents").exits(0)
	equal(t, "wakes before the slot, and with no agents", d.woke(), 0)
	for _, tick := range []*running{d.start("tick"), d.start("tick"), d.start("tick"), d.start("tick")} {
		tick.wait().exits(0)
	}
	d.sezwho("tick").exits(0)
	equal(t, "wakes", d.woke(), 1)
	equal(t, "slots", d.slots(), "1 0 0")
}

func TestMissedSlotsAreRecordedAndCaughtUpOrSkipped(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]struct {
		slots string
		code  int
	}{"Catch-Up": {"1 3 1 unwatched", 0}, "skip": {"0 3 0 unwatched", 1}} {
		d := scheduled(t, "", `schedules: {w: {every: 2h, missed: `+setting+`, prompt: Look}}`)
		d.sezwho("tick").exits(0)
		d.pass(6*time.Hour).sezwho("add", "Anything").exits(0).says("Nothing has kept the schedule w since Fri 1 Jan 06:00")
		d.sezwho("tick").exits(want.code).says("missed 3 slots, from Fri 1 Jan 06:00 UTC to Fri 1 Jan 10:00").neverSays("Nothing has kept")
		equal(t, setting, d.slots(), want.slots)
		d.pass(time.Hour).sezwho("tick").exits(0).neverSays("missed")
	}
}

func TestAClockThatWasFarAheadSilencesNothing(t *testing.T) {
	t.Parallel()
	d := scheduled(t, "", `schedules: {w: {cron: "0 6 * * *", prompt: Look}}`)
	d.sezwho("tick")
	d.turn(0, 49*time.Hour).sezwho("tick").says("set forward by 49h")
	d.turn(0, -49*time.Hour).sezwho("tick").says("set back by 49h")
	// The third day's slot has fired, early.
	for _, want := range []int{2, 3, 3, 4} {
		d.pass(time.Hour).sezwho("tick").neverSays("fired already")
		d.pass(23 * time.Hour)
		equal(t, "wakes by "+d.now.String(), d.woke(), want)
	}
}

func TestWakesNeverOverlap(t *testing.T) {
	t.Parallel()
	d := scheduled(t, `mkdir "$OUT/awake" || exit 1; `+pause("first")+`rmdir "$OUT/awake"`,
		"schedules:\n  a: {every: 1h, missed: skip, timeout: 9h, prompt: Look}\n  b: {cron: 0 6 * * *, prompt: Look}")
	first := d.start("tick")
	d.awaitSign("first")
	d.pass(150 * time.Minute).sezwho("tick").exits(0).neverSays("missed")
	equal(t, "wakes while one is going", d.woke(), 1)
	d.resume("first")
	first.wait().exits(0)
	equal(t, "the wake that overran", d.slots(), "1 2 0 busy")
	equal(t, "wakes once the other has caught up", d.woke(), 2)
}

func TestARequestForALongerRunSurvivesAKill(t *testing.T) {
	t.Parallel()
	d := scheduled(t, `if grep -q "Do the long job"; then echo long > "$OUT/long"; else sezwho follow-up "the queue is short"; `+pause("asked")+"fi",
		`schedules: {w: {every: 1h, prompt: Look, follow_up: {prompt: Do the long job, timeout: 4h}}}`)
	d.served = d.start("serve", "--listen", "off")
	d.awaitSign("asked")
	d.signal(syscall.SIGKILL)
	d.sezwho("tick").exits(1).says("serve died", "(lost)", "The longer run of w: finished")
	d.sezwho("tick")
	equal(t, "the longer run", d.sign("long"), "long")
	equal(t, "wakes", d.woke(), 2)
}

func TestBadSchedulesAreRefusedWithTheirLine(t *testing.T) {
	t.Parallel()
	r := newRepo(t, shellProject)
	for settings, fault := range map[string]string{
		`prompt: x`: "either cron", `prompt: x, cron: "0 3 * * *", every: 1h`: "either cron", `prompt: x, every: 5s`: "under a minute",
		`prompt: x, cron: "0 25 * * *"`: "minute, hour, day", `prompt: x, every: 1h, time_zone: Berlin`: "no time zone", `prompt: x, every: 1h, missed: no`: "catch_up or skip",
	} {
		r.write(files{"sezwho.yaml": "agent: claude\nschedules:\n  w: {" + settings + "}\n"})
		r.sezwho("tick").exits(2).says("sezwho.yaml:3", fault)
	}
}
