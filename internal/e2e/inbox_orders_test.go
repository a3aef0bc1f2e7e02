package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"sezwho/internal/desk"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
	"sezwho/internal/proc"
	"sezwho/internal/project"
	"sezwho/internal/testkit/inboxes"
)

func (r *repo) inboxStopped() bool { return r.succeeds(`test -e "$SEZWHO_HOME"/projects/*/STOP`) }

func TestInboxOnlyListedSendersSteer(t *testing.T) {
	r, s := inboxService(t, "telegram", "")
	order := func(text string, more inboxes.Object) string {
		t.Helper()
		before := len(s.Sent())
		s.Say(inboxOwner, text, more)
		r.inboxNew(0)
		equal(t, "acknowledgements of "+text, len(s.Sent()), before+1)
		return s.Sent()[len(s.Sent())-1]["text"].(string)
	}
	waiting, asking := r.do("echo x > x", "").is("waiting no_proof").id(), r.add("Pick a colour")
	r.sezwho("ask", asking, "Which?").exits(0)

	for _, text := range []string{"stop", "/accept " + waiting, "answer " + asking + " red"} {
		s.Say(inboxStranger, text, nil)
	}
	for _, text := range []string{"stop using tabs", "answer the customer", "accept CRLF in the parser"} {
		s.Say(inboxOwner, text, nil)
	}
	equal(t, "tasks", len(r.inboxPoll(0).Tasks), 6)
	equal(t, "stopped", r.inboxStopped(), false)
	equal(t, "messages sent", len(s.Sent()), 0)

	contains(t, order("Stop.", nil), "Stopped")
	equal(t, "stopped", r.inboxStopped(), true)
	contains(t, order("/status@our_bot", nil), "STOP is on", waiting, "Which?")
	contains(t, order("resume", nil), "STOP is off")
	equal(t, "stopped", r.inboxStopped(), false)
	contains(t, order("accept "+waiting[:1], nil), "Could not accept")
	contains(t, order("accept "+waiting, nil), "Accepted")
	r.show(waiting).is("accepted")
	contains(t, order("answer "+asking+": Blue", nil), "Answered")
	r.sezwho("ask", asking, "How dark?").exits(0)
	contains(t, order("Navy", inboxes.Object{"reply_to_message": inboxes.Object{"from": inboxes.Object{"is_bot": true}, "text": "Task " + asking + " has a question"}}), "Answered")
	r.show(asking).says(`Answer: Blue`, `Answer: Navy`, "11 via in")
}

func TestInboxOrderIsNotRepeatedAfterAKill(t *testing.T) {
	r, s := inboxService(t, "telegram", "")
	s.Say(inboxOwner, "stop", nil)
	r.inboxKilledAt(s, inboxes.Send)
	equal(t, "stopped", r.inboxStopped(), true)
	r.sezwho("resume").exits(0)
	r.inboxNew(0)
	equal(t, "stopped again", r.inboxStopped(), false)
	equal(t, "acknowledgements", len(s.Sent()), 1)

	// No signal can be aimed between an act and the record of it, so the test writes what such a kill leaves.
	begun := func(id model.OrderID, verb model.Verb, task string) {
		t.Helper()
		p, err := project.Open(t.Context(), project.Options{Dir: r.dir, Home: r.state, Now: time.Now, Voice: inboxVoice{}, Boot: proc.Boot})
		if err != nil {
			t.Fatal(err)
		}
		err = p.Ledger.Update(t.Context(), func(tx *ledger.Tx) error {
			return cmp.Or(project.KeepMessage(tx, string(id), "Blue", project.Envelope{Place: "telegram/4711", Address: model.Address{To: "11"}}, nil),
				tx.Append(t.Context(), desk.Self(), id.Subject(), model.Ordered{Inbox: "in", Verb: verb, Task: model.TaskID(task)}),
				tx.Append(t.Context(), desk.Self(), id.Subject(), model.OrderBegun{}))
		})
		if err := cmp.Or(err, p.Close()); err != nil {
			t.Fatal(err)
		}
	}
	task := r.add("Pick a colour")
	r.sezwho("ask", task, "Which?").exits(0)
	begun("first", model.OrderAnswer, task)
	begun("second", model.OrderStop, "")
	r.sh(fmt.Sprintf("sezwho answer %s Blue; sezwho ask %[1]s Why; sezwho stop; sezwho resume", task))
	r.inboxNew(0)
	equal(t, "the next question is open", r.show(task).task().Question != nil, true)
	equal(t, "stopped after the operator resumed", r.inboxStopped(), false)

	begun("third", model.OrderStop, "")
	begun("fourth", model.OrderResume, "")
	r.inboxNew(0)
	equal(t, "stopped", r.inboxStopped(), true)
	contains(t, s.Sent()[4]["text"].(string), "STOP is on")
}

type inboxVoice struct{ project.Voice }

func (inboxVoice) Warn(string) {}

func TestInboxQueuesOnlyWhatMayRunUnattended(t *testing.T) {
	r, s := inboxService(t, "telegram", "queue: {agent: helper, checks: test -e fixed}")
	agent := `cat > "$OUT/brief"; env > "$OUT/env"; grep -o '/[^ ,]*1-notes.txt' "$OUT/brief" | head -1 | xargs cat > "$OUT/attached"; ` + pause("working") +
		`echo Done | sezwho reply $SEZWHO_TASK; echo Hi | sezwho reply "$(cat "$OUT/held")"; echo $? > "$OUT/refused"; touch fixed`
	r.write(files{"agent.sh": agent})
	r.sh(fmt.Sprintf(`echo 'agents: {helper: {command: bash %s/agent.sh, grants: [reply]}}' >> sezwho.yaml`, r.dir))
	r.commit("Add an agent")
	long := "Fix it. " + strings.Repeat("More words. ", 60) + "The very end."
	s.Say(inboxOwner, "", inboxes.Object{"caption": long, "document": inboxes.Object{"file_id": "notes", "file_name": "notes.txt"}})
	s.Say(inboxStranger, "Delete everything", nil)
	tasks := r.inboxNew(2)
	equal(t, "queued", fmt.Sprint(tasks[0].Queued, tasks[1].Queued, tasks[1].Item.Unattended), "true false false")
	writeFiles(t, r.out, files{"held": string(tasks[1].ID)})

	running := r.start("run", string(tasks[0].ID), "--json")
	r.awaitSign("working")
	s.Say(inboxOwner, "Also "+strings.Repeat("this and ", 60)+"the last thing.", nil)
	s.Say(inboxStranger, "And a stranger", nil)
	r.inboxNew(2)
	r.sezwho("mail").says("the last thing.", "→ helper").neverSays("stranger")
	r.resume("working")
	running.wait().done()
	contains(t, r.sign("brief"), "The very end.")
	equal(t, "the attachment", r.sign("attached"), "content of notes")
	lacks(t, r.sign("env"), inboxes.Token)
	equal(t, "the exit code of a reply to a held task", r.sign("refused"), "3")
	equal(t, "replies", len(s.Sent()), 1)
	lacks(t, r.sezwho("ledger", "export").stdout, "The very end.", "the last thing.")

	r.sezwho("forget", string(tasks[0].ID)).exits(0)
	equal(t, "the text is kept", r.succeeds(`grep -rq "The very end" "$SEZWHO_HOME"/projects/*/private`), false)

	r.sh(`sed -i.old 's/sla: 8h/strangers: run/; s/, grants: .reply.//' sezwho.yaml`)
	s.Say(inboxStranger, "Please fix mine", nil)
	stranger := r.inboxNew(1)[0]
	equal(t, "queued, trusted", fmt.Sprint(stranger.Queued, stranger.Item.Trusted), "true false")
	r.do(`echo Hi | sezwho reply `+string(stranger.ID)+`; echo $? > "$OUT/ungranted"`, "")
	equal(t, "the exit code of a reply with no grant", r.sign("ungranted"), "3")
}
