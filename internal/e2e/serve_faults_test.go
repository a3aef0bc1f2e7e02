package e2e

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const servePhone = "alarms: {channels: {phone: $ALARM_URL}}\n"

func (d *dial) phoned() *listener {
	phone := newListener(d.t)
	d.repo = d.in(".", "ALARM_URL=generic+"+phone.URL)
	return phone
}

func TestAFaultOfTheLedgerOrOutboxGoesStraightToTheChannels(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]string{"unwritable": "rm ledger.lock; mkdir ledger.lock", "damaged": "rm ledger.db*; seq 999 > ledger.db", "outbox": "rm -r outbox; touch outbox"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := scheduled(t, "", servePhone)
			phone := d.phoned()
			d.add("Late", "--due", "10m")
			d.sezwho("tick").exits(0)
			d.sh("cd " + d.projectDir() + "; " + fault)
			phone.answer(http.StatusBadGateway)
			d.pass(time.Hour).sezwho("tick").exits(1)
			phone.answer(http.StatusOK)
			for _, want := range []int{1, 0, 1} {
				phone.take()
				d.pass(40 * time.Minute).sezwho("tick").exits(1)
				equal(t, "messages", strings.Count(strings.Join(phone.take(), ""), "nothing is being watched"), want)
			}
		})
	}
}

func TestServeSaysHourlyThatItsLedgerIsUnwritable(t *testing.T) {
	t.Parallel()
	d := scheduled(t, "", servePhone+`schedules: {w: {cron: "10 * * * *", prompt: Look}}`)
	phone := d.phoned()
	d.serve().sh("cd " + d.projectDir() + "; rm ledger.lock; mkdir ledger.lock")
	for _, want := range []int{1, 0, 1} {
		d.pass(40 * time.Minute)
		equal(t, "messages", strings.Count(strings.Join(phone.take(), ""), "nothing is being watched"), want)
	}
	equal(t, "wakes that could not be recorded", d.woke(), 0)
}

func TestAPartThatFailsAlarmsOnceAndClears(t *testing.T) {
	t.Parallel()
	d := scheduled(t, "", servePhone+"inboxes: {x: {source: command, command: 'true'}}")
	d.phoned()
	d.sezwho("list")
	state := "cd " + d.projectDir() + "; "
	d.sh(state + "mkdir -p locks/queue inboxes/x.lock; touch outbox")
	d.serve()
	for range 4 {
		d.pass(5 * time.Second)
	}
	d.signal(syscall.SIGTERM)
	d.sh(state + "rmdir locks/queue; rm outbox")
	d.sh("sed -i.old /^inboxes/d sezwho.yaml")
	d.sezwho("tick").exits(0)
	sameList(t, "alarms", slices.Sorted(slices.Values(d.episodes())), "alarm serve:inboxes/x", "alarm serve:outbox", "alarm serve:queue")
}

func TestAStalledObserverIsAnAlarmAndEndsTheHeartbeat(t *testing.T) {
	t.Parallel()
	outside := newListener(t)
	d := scheduled(t, "", servePhone+"heartbeat: "+outside.URL)
	d.phoned()
	d.add("Slow", "--check", pause("checking"))
	d.served = d.start("serve", "--listen", "off")
	d.awaitSign("checking")
	for _, span := range []time.Duration{time.Second, 3 * time.Hour} {
		outside.take()
		d.turn(span, 0)
		until(t, "serve has done a round", func() bool { return d.signs().Beat.Equal(d.now) })
	}
	d.sezwho("alarms").exits(1).says("in one round since")
	equal(t, "heartbeats", len(outside.take()), 0)
	d.resume("checking")
	d.settled().pass(time.Second).sezwho("alarms").exits(0)
}

func TestWithNoChannelAnAlarmEndsTheHeartbeat(t *testing.T) {
	t.Parallel()
	outside := newListener(t)
	d := scheduled(t, "", "heartbeat: "+outside.URL)
	d.add("Late", "--due", "1h")
	for _, want := range []int{1, 0} {
		d.pass(40 * time.Minute).sezwho("tick")
		equal(t, "heartbeats", len(outside.take()), want)
	}
}

func TestOtherProcessesDoNotMakeServesAlarmsFlap(t *testing.T) {
	t.Parallel()
	d := scheduled(t, "exit 1", servePhone+"heartbeat: $PING\n"+`schedules: {w: {cron: "0 5 * * *", prompt: Look}}`)
	cron, id := d.repo, d.add("Late", "--due", "1m")
	d.repo = d.in(".", "PING="+newListener(t).URL)
	d.phoned()
	d.serve().pass(2 * time.Minute)
	raised := func() int { return strings.Count(d.sezwho("ledger", "export").stdout, "alarm.raised") }
	before := raised()
	d.sh("git worktree add -q ../old HEAD~")
	d.in("../old", "TZ=Asia/Tokyo").sezwho("alarms").says("wake:w:crashed")
	cron.sezwho("tick")
	d.pass(time.Second)
	equal(t, "alarms raised or reworded", raised(), before)
	sameList(t, "alarms", d.episodes()[1:], "alarm wake:w:crashed", "alarm deadline:"+id)
}

func TestServeWithNoAgentsKeepsNoSchedule(t *testing.T) {
	t.Parallel()
	d := scheduled(t, "", `schedules: {w: {cron: "0 6 * * *", prompt: Look}}`)
	d.sezwho("tick").exits(0)
	d.serve("--no-agents").pass(2 * time.Hour).sezwho("alarms").exits(1).says("Nothing has kept")
	d.sezwho("tick").exits(0)
	equal(t, "wakes", d.woke(), 1)
}

func TestStopThatCostsASlotIsToldUnderCron(t *testing.T) {
	t.Parallel()
	d := scheduled(t, "", `schedules: {w: {cron: "0 6 * * *", missed: skip, prompt: Look}}`)
	d.sezwho("tick").exits(0)
	d.sezwho("stop").exits(0)
	d.pass(62 * time.Minute).sezwho("tick").neverSays("is not being done")
	d.pass(20 * time.Minute).sezwho("tick").says("is not being done")
	d.sezwho("resume").exits(0)
	d.sezwho("tick").exits(0)
	d.sezwho("stop").exits(0)
	d.sezwho("tick").neverSays("is not being done")
}

func TestATickThatIsHeldUpByTheQueueKeepsItsSchedules(t *testing.T) {
	t.Parallel()
	d := scheduled(t, `[ -n "$SEZWHO_WAKE" ] || { `+pause("working")+"}", `schedules: {w: {cron: "0 6 * * *", prompt: Look}}`)
	d.add("Long", "--queue")
	tick := d.start("tick")
	d.awaitSign("working")
	d.turn(time.Hour, 0)
	until(t, "the slot has fired", func() bool { return d.woke() == 2 })
	d.resume("working")
	tick.wait()
}

func TestATaskThatKillsSezwhoRestsAndIsThenGivenUp(t *testing.T) {
	t.Parallel()
	d := scheduled(t, `[ -e "$OUT/mended" ] || { `+pause("working")+"}; "+makeOwnFile, "")
	id := d.add("Hungry", "--queue", "--check", ownFile)
	killed := func() {
		d.served = d.start("tick")
		d.awaitSign("working")
		d.signal(syscall.SIGKILL)
		d.sh(`rm "$OUT/working"`)
	}
	// With the cure at hand, a tick that starts the agent ends well.
	rests := func(words string) {
		t.Helper()
		d.sh(`touch "$OUT/mended"`)
		d.sezwho("tick").exits(1).says("Queued task "+id, words)
		d.sh(`rm "$OUT/mended"`)
		d.pass(30 * time.Minute)
	}
	killed()
	for _, words := range []string{"was killed", "was killed", "not tried again", "not tried again"} {
		if d.woke() < 4 {
			killed()
		}
		rests(words)
	}
	d.sh(`touch "$OUT/mended"; echo '# More memory' >> sezwho.yaml`)
	d.sezwho("tick").exits(0)
	d.show(id).done()
}

func TestAUsageLimitWarnsOnceWhileItIsTriedAgain(t *testing.T) {
	t.Parallel()
	start, _ := time.Parse(time.RFC3339, "2027-01-01T05:00:00Z")
	d := newRepo(t, files{"sezwho.yaml": "agent: claude\n"}).standIn("claude", nthCall+`if [ $n = 1 ]; then `+claudeHitsItsLimit(start.Add(time.Hour))+
		`elif [ $n = 2 ]; then `+pause("again")+claudeHitsItsLimit(start.Add(2*time.Hour))+"fi; "+makeOwnFile+claudeSucceeds(0, 1)).dial("2027-01-01T05:00:00Z")
	id := d.queue(1, "--queue")[0]
	tick := d.start("tick")
	until(t, "the limit is told", func() bool { return len(d.episodes()) > 0 })
	d.turn(61*time.Minute, 0).awaitSign("again")
	d.sezwho("alarms").exits(0).says("limit:claude", id)
	d.resume("again")
	until(t, "the second try has ended", func() bool { return d.runs()[1].Outcome != "" })
	until(t, "the third has begun", func() bool { return len(d.turn(time.Hour, 0).runs()) == 3 })
	tick.wait().exits(0)
	d.sezwho("alarms").says("No alarms")
	sameList(t, "alarms", d.episodes(), "warning limit:claude")
}

func TestFinishedWorkThatBreaksOrCannotBeCheckedWarns(t *testing.T) {
	t.Parallel()
	d := scheduled(t, makeOwnFile, "")
	hidden := d.outside("hidden", files{"t": ""})
	unchecked, broken := d.add("Needs its files", "--queue", "--hidden", hidden, "--check", ownFile), d.add("Breaks", "--queue", "--check", ownFile)
	d.sezwho("tick").exits(0)
	d.sezwho("merge").exits(0)
	d.sh("rm -r " + hidden + " " + broken)
	d.commit("Break it")
	for range 2 {
		d.pass(3*time.Minute).sezwho("tick", "--no-agents")
	}
	d.sezwho("alarms").says("broken:"+broken, "unchecked:"+unchecked)
	d.outside("hidden", files{"t": ""})
	d.pass(11 * time.Minute).sezwho("tick")
	d.sezwho("alarms").says("No alarms")
	equal(t, "alarms", len(d.episodes()), 2)
}

func TestAQueuedTaskBehindOneThatNobodyRunsIsTold(t *testing.T) {
	t.Parallel()
	d := scheduled(t, makeOwnFile, "")
	first := d.add("First", "--check", ownFile)
	second := d.add("Second", "--queue", "--after", first, "--check", ownFile)
	d.sezwho("tick").exits(0)
	d.sezwho("alarms").exits(0).says("waiting:"+second, first)
	d.sezwho("queue", first).exits(0)
	d.sezwho("alarms").says("No alarms")
}
