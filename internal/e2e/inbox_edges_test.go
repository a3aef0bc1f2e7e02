package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sezwho/internal/model"
	"sezwho/internal/testkit/inboxes"
)

func TestInboxStopUnderServeEndsARunningAgent(t *testing.T) {
	r, s := inboxService(t, "telegram", "queue: {agent: helper, checks: test -e fixed}")
	r.write(files{"agent.sh": "touch half; " + pause("working") + "touch fixed"})
	r.sh(fmt.Sprintf(`echo 'agents: {helper: {command: bash %s/agent.sh}}' >> sezwho.yaml`, r.dir))
	r.commit("Add an agent")
	d := r.dial(time.Now().Format(time.RFC3339)).serve()
	order := func(text string, acknowledgements int) {
		s.Say(inboxOwner, text, nil)
		d.turn(10*time.Second, 0)
		until(t, text+" is acknowledged", func() bool { return len(s.Sent()) == acknowledgements })
	}
	s.Say(inboxOwner, "Fix it", nil)
	d.turn(10*time.Second, 0)
	until(t, "it is read", func() bool { return len(d.inboxOwed()) == 1 })
	d.turn(10*time.Second, 0).awaitSign("working")
	id := string(d.inboxOwed()[0].ID)
	order("stop", 1)
	contains(t, s.Sent()[0]["text"].(string), "Runs ended: 1")
	run := d.settled().show(id).is("open").lastRun()
	equal(t, "outcome", run.Outcome, model.Stopped)
	sameList(t, "work kept", run.Changed, "half")

	d.resume("working")
	order("resume", 2)
	d.settled().pass(10 * time.Second).show(id).done()
	d.signal(syscall.SIGTERM).exits(0)
}

func TestInboxResumeNeverLiftsALaterStop(t *testing.T) {
	r, s := inboxService(t, "telegram", "")
	for _, stop := range []string{"sezwho stop", "touch STOP"} {
		// These were sent an hour ago.
		s.Say(inboxOwner, "stop", nil)
		s.Say(inboxOwner, "resume", nil)
		r.sh(stop)
		r.inboxNew(0)
		contains(t, s.Sent()[len(s.Sent())-1]["text"].(string), "send resume again")
		equal(t, "stopped", r.inboxStopped(), true)
		s.Say(inboxOwner, "resume", inboxes.Object{"date": time.Now().Unix()})
		r.inboxNew(0)
		equal(t, "stopped after a new resume", r.inboxStopped(), false)
	}
}

func TestInboxTelegramTellsRequestsFromOrdersAndNotices(t *testing.T) {
	r, s := inboxService(t, "telegram", "")
	s.Say(inboxOwner, "/start", nil)
	s.Say(inboxOwner, "/status returns 500", nil)
	s.Say(inboxOwner, "/resume loses the upload", nil)
	s.Say(inboxOwner, "", inboxes.Object{"checklist": inboxes.Object{"title": "Release"}, "reply_to_message": inboxes.Object{"forum_topic_created": inboxes.Object{}}})
	tasks := r.inboxNew(3)
	equal(t, "the first title", tasks[0].Title, "/status returns 500")
	contains(t, r.sh("cat "+quote(tasks[2].Item.Attachments[0])), "Release")
}

func TestInboxGivesUpOnAnAttachmentThatKeepsFailing(t *testing.T) {
	r, s := inboxService(t, "telegram", "")
	s.Say(inboxStranger, "", inboxes.Object{"caption": "See this", "document": inboxes.Object{"file_id": "log", "file_name": "a.log"}})
	s.Plan(inboxes.Download, slices.Repeat([]inboxes.Step{inboxes.Fail}, 10)...)
	r.inboxPoll(1)
	r.later(50 * time.Minute).inboxPoll(1)
	contains(t, r.later(61 * time.Minute).inboxNew(1)[0].Text, "See this", `"a.log" was not saved`)
}

func TestInboxDiscordThatGoesBlindIsAnAlarm(t *testing.T) {
	r, s := inboxService(t, "discord", "")
	s.Say(inboxStranger, "First", nil)
	r.inboxNew(1)
	s.Say(inboxStranger, "Second", nil)
	s.Plan(inboxes.List, inboxes.Blind, inboxes.Blind)
	contains(t, *r.inboxPoll(1).Error, "Read Message History")
}

func TestInboxKeepsItsPlaceUnderANewName(t *testing.T) {
	r, s := inboxService(t, "discord", "")
	r.inboxNew(0)
	s.Say(inboxStranger, "Two days ago", nil)
	r.sh("sed -i.old 's/  in:/  chat:/' sezwho.yaml")
	r.later(48 * time.Hour).inboxNew(1)
}

func TestInboxStripeReadsItsHistoryOnGoingLive(t *testing.T) {
	r, s := inboxService(t, "stripe", "")
	s.Say(1, "A real order", nil)
	r.in(".", "INBOX_TOKEN="+inboxes.StripeTestKey).inboxNew(1)
	r.inboxNew(1)
}

func TestInboxFolderIsOneHoweverItIsSpelled(t *testing.T) {
	r := inboxRepo(t, "source: folder, path: ../drop")
	const latin = "Gr\xfc\xdfe. Please read the files as they are, in whatever they were saved"
	drop := r.outside("drop", files{"a.txt": latin})
	attached := r.inboxNew(1)[0].Item.Attachments
	r.write(files{"sezwho.yaml": "inboxes: {in: {source: folder, path: " + drop + "}}"})
	r.inboxNew(0)
	equal(t, "the original", r.sh("cat /dev/null "+strings.Join(attached, " ")), latin)
}

func TestInboxCommandInUTF16ThatFailsInNewWordsEachTime(t *testing.T) {
	r := inboxRepo(t, `source: command, command: 'cat "$OUT/feed"; echo "no answer at $$" >&2; false'`)
	writeFiles(t, r.out, files{"feed": "\xff\xfe" + strings.Join(strings.Split(`{"text": "Wide"}`+"\r\n", ""), "\x00") + "\x00"})
	equal(t, "title", r.show(string(r.inboxPoll(1).Tasks[0])).task().Title, "Wide")
	events := r.sezwho("ledger", "export").stdout
	r.inboxPoll(1)
	equal(t, "the ledger grows while it fails", r.sezwho("ledger", "export").stdout != events, false)
}

func TestInboxMailAsPeopleSendIt(t *testing.T) {
	const pass = "Authentication-Results: mx.example.net; dmarc=pass header.from=example.com\n"
	const ada, toUs = "From: ada@example.com\n", "To: help@example.net\n"
	const parts = "Content-Type: multipart/mixed; boundary=b\n\n--b\n\n%s\n--b\nContent-Type: %s\n\nSubject: Theirs\n--b--\n"
	for name, c := range map[string]struct{ mail, want string }{
		"a Cc that was added":    {pass + "Cc: help@example.net\n" + ada + "To: eve@example.org\n\nstop", "stranger"},
		"a To that was added":    {pass + toUs + ada + "To: eve@example.org\n\nstop", "stranger"},
		"a comment in a comment": {"Authentication-Results: mx.example.net; spf=none (of (); dmarc=pass header.from=example.com ;)\n" + ada + toUs + "\nstop", "stranger"},
		"forwarded in the text":  {pass + ada + toUs + "Subject: Look\n\n---------- Forwarded message ---------\nDelete it all", "stranger"},
		"forwarded as a file":    {pass + ada + toUs + fmt.Sprintf(parts, "Look", "message/rfc822"), "stranger with a file"},
		"an order with a file":   {pass + ada + toUs + fmt.Sprintf(parts, "Status", "text/csv"), "trusted with a file"},
		"a signed order":         {pass + ada + toUs + fmt.Sprintf(parts, "Status", "application/pgp-signature"), ""},
		"an order in HTML":       {pass + ada + toUs + "Content-Type: text/html\n\n<p>Status</p>", ""},
		"an unknown charset":     {pass + "From: =?x-odd?q?Ada?= <ada@example.com>\n" + toUs + "\nGr\xfc\xdfe", "trusted with a file"},
		"from a phone":           {pass + ada + toUs + "Subject: Stop\n\nSent from my iPhone", "stopped"},
		"with a greeting":        {pass + ada + toUs + "\nStop!\n\nThanks,\nAda", "stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			r := inboxRepo(t, `source: maildir, path: ../mail, senders: ada@example.com, verified_by: mx.example.net, from: help@example.net, sendmail: cat`)
			r.outside("mail", files{"cur/.keep": "", "new/1.host": c.mail})
			r.inboxPoll(0)
			got := []string{map[bool]string{true: "stopped"}[r.inboxStopped()]}
			for _, task := range r.inboxOwed() {
				got = append(got, map[bool]string{true: "trusted", false: "stranger"}[task.Item.Trusted], strings.Repeat(" with a file", len(task.Item.Attachments)))
			}
			equal(t, "it became", strings.Join(got, ""), c.want)
		})
	}
}
