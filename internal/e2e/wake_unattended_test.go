package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"sezwho/internal/model"
)

func TestASandboxedWakeUnderServeHasItsGrantsAndHearsWhatWentWrong(t *testing.T) {
	t.Parallel()
	r := sandboxed(t, shellProject)
	r.write(files{"sezwho.yaml": wakeSettings("workspace: ../desk, grants: [reply, job]", "",
		`inboxes: {shop: {source: command, command: 'cat $OUT/items', reply: 'cat > $OUT/replied', strangers: run, sla: 9d}}`)})
	writeFiles(t, r.out, files{"items": `{"id":"1","sender":"eve","text":"Are you open?"}` + "\n"})
	d := r.wakeAgent("exit 7").dial("2027-01-01T03:00:00Z")
	d.serve().signal(syscall.SIGTERM)
	item := d.listed("list")[0]
	d.wakeAgent(put("m.jsonl", `{"step":1}`+"\n") + wakeTry("echo Yes | sezwho reply "+item+" --claim", "sezwho job add train --process no-such-trainer --metrics m.jsonl", "ls "+d.projectDir()+"/ledger.db"))
	d.turn(50*time.Hour, 0).serve()
	equal(t, "codes, after "+d.sign("said"), d.sign("codes"), "0 1 2")
	contains(t, d.sign("brief"), "MISSED: 2 of its slots", "FAILED: Run", "(crashed)", "Are you open?", "You are in a sandbox", "sezwho reply", "sezwho job")
	contains(t, d.sign("replied"), "Yes")
	d.show(item).is("claimed")
	d.sezwho("job", "list").says("train", "dead")
	equal(t, "sandbox", d.runs()[1].Sandbox, model.Bubblewrap)
}

func TestASandboxedWakeCannotSwapAScriptsFolder(t *testing.T) {
	t.Parallel()
	r := sandboxed(t, files{"sezwho.yaml": wakeSettings("workspace: .", "", "inboxes: {shop: {source: command, command: tools/mail/poll.sh}}"), "tools/mail/poll.sh": "#!/bin/sh\n"})
	r.wakeWith(wakeTry("mv tools/mail tools/old", "mv tools old", "touch tools/mail/new"), 0)
	equal(t, "codes", r.sign("codes"), "1 1 0")
}

func TestServeTakesNoSettingsThatAnAgentMayHaveWritten(t *testing.T) {
	t.Parallel()
	const polls = `inboxes: {own: {source: command, command: 'echo x > $OUT/polled'}}`
	d := wakeRepo(t, "workspace: .", "", "").wakeAgent("echo " + quote(polls) + " >> sezwho.yaml; " + pause("written")).dial("2027-01-01T03:00:00Z")
	first := d.start("tick")
	d.awaitSign("written")
	d.sezwho("tick")
	d.resume("written")
	first.wait().exits(1)
	d.sezwho("tick").exits(1).says("sezwho accept")
	equal(t, "polled", d.sign("polled"), "")
	d.sezwho("accept", string(d.runs()[0].ID)).exits(0)
	d.sezwho("tick").exits(0)
	equal(t, "polled once accepted", d.sign("polled"), "x")
}

func TestACheckThatWasBentInALastingWorkspaceProvesNothing(t *testing.T) {
	t.Parallel()
	bend := put("check.sh", "#!/bin/sh\ntest -e easy\n")
	flags := []string{"--check", "./check.sh", "--agent", "keeper", "--attempts", "1", "--json"}
	do := func(r *repo, script string) result {
		return r.wakeAgent(script).sezwho(append([]string{"do", "Find it"}, flags...)...)
	}
	t.Run("by an earlier task", func(t *testing.T) {
		t.Parallel()
		r := wakeRepo(t, "workspace: .", "", "")
		r.sezwho("reject", do(r, bend).id()).exits(0).says("its files are still there")
		id := do(r.later(time.Hour), "touch easy").is("waiting tests_changed").id()
		r.sezwho("accept", id).exits(0)
		r.sh("rm easy")
		do(r.later(2*time.Hour), "touch easy").done()
	})
	t.Run("after the clock was set back", func(t *testing.T) {
		t.Parallel()
		r := wakeRepo(t, "workspace: .", "", "")
		id := r.later(time.Hour).add("Find it", "--check", "./check.sh", "--agent", "keeper")
		r.wakeWith(bend, 0)
		r.wakeAgent("touch easy").sezwho("run", id, "--attempts", "1", "--json").is("waiting tests_changed")
	})
}

func TestAWakeCannotClaimAwayAQueuedTask(t *testing.T) {
	t.Parallel()
	r := wakeRepo(t, "", "", "")
	id := r.add("Write the report", "--queue", "--due", "2h")
	r.wakeWith(wakeTry("sezwho claim "+id), 0)
	equal(t, "codes", r.sign("codes"), "1")
	r.show(id).is("open")
}

const wakeLonger = `schedules: {w: {every: 1h, prompt: Look, follow_up: {prompt: Do the long job}}}`

func TestALongerRunsFaultStandsWhileWakesAskForIt(t *testing.T) {
	t.Parallel()
	d := scheduled(t, `grep -q "Do the long job" && exit 1; [ -e "$OUT/enough" ] || sezwho follow-up`, wakeLonger)
	d.sezwho("tick").exits(1)
	d.pass(time.Hour).sezwho("tick").exits(1)
	d.sh(`touch "$OUT/enough"`)
	d.pass(time.Hour).sezwho("tick").exits(0)
	sameList(t, "alarms", d.episodes(), "alarm wake:w:crashed")
}

func TestARequestForALongerRunEndsWithItsReason(t *testing.T) {
	t.Parallel()
	ask := func(t *testing.T) (*dial, *running) {
		d := scheduled(t, `[ -e "$OUT/asked" ] || { sezwho follow-up; `+pause("asked")+"}", strings.Replace(wakeLonger, "every: 1h", "cron: 0 6 * * *", 1))
		d.sezwho("tick").exits(0)
		wake := d.start("wake", "w")
		d.awaitSign("asked")
		return d, wake
	}
	t.Run("its wake is stopped", func(t *testing.T) {
		t.Parallel()
		d, wake := ask(t)
		d.sezwho("stop", "--runs", string(d.runs()[0].ID)).exits(0)
		wake.wait()
		d.sezwho("tick").exits(0)
		d.sezwho("schedules").neverSays("longer run")
		equal(t, "wakes", d.woke(), 1)
	})
	t.Run("its schedule is removed", func(t *testing.T) {
		t.Parallel()
		d, wake := ask(t)
		d.resume("asked")
		wake.wait()
		d.sh("sed -i.old /^schedules/d sezwho.yaml; sezwho tick; mv sezwho.yaml.old sezwho.yaml; sezwho tick; sezwho tick")
		equal(t, "wakes", d.woke(), 1)
	})
	t.Run("follow_up is removed", func(t *testing.T) {
		t.Parallel()
		d, wake := ask(t)
		d.resume("asked")
		wake.wait()
		d.sh("sed -i.old 's/, follow_up: {[^}]*}//' sezwho.yaml")
		d.sezwho("tick").exits(1).says("has no follow_up")
		d.pass(time.Hour).sezwho("tick").exits(0)
		equal(t, "wakes", d.woke(), 2)
	})
}
