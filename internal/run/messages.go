package run

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sezwho/internal/desk"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
	"sezwho/internal/project"
)

// message is a note or mail, as a brief has it.
type message struct {
	from, text string
	at         time.Time
	// whole says where all of the text is, should it be cut. attached is never cut.
	whole, attached string
	// mail is nil for a note.
	mail *model.Mail
}

// messagesFor gathers what a run should be told, with attachments copied under dir if that is set.
// Moot is the mail that the run settles without being shown it: a nudge, or a fault that the brief has anyway.
func messagesFor(ctx context.Context, d *desk.Desk, task *model.Task, agent string, duty model.Duty, dir string) (messages []message, moot []*model.Mail, err error) {
	if duty == model.WritingTests {
		return nil, nil, nil
	}
	for _, note := range task.Notes {
		if note.By.Role == model.Operator {
			messages = append(messages, message{from: "the operator", text: note.Text, at: note.At, whole: "`sezwho show` has it all."})
		}
	}
	all, err := d.Ledger.Mails(ctx, ledger.MailFilter{To: agent, Task: task.ID})
	for _, m := range all {
		// A run has no memory, so what was said about its task is said again.
		lasting := m.Task == task.ID && (m.Topic == model.Written || m.Topic == model.Revision)
		switch {
		case !m.For(agent, task.ID) || m.Delivery != nil && !lasting || duty == model.Reviewing && m.Task != "":
			continue
		case m.Topic == model.Nudge || m.Topic == model.Correction || m.Topic == model.ReviewFail:
			moot = append(moot, m)
			continue
		}
		said, err := messageOf(ctx, d, m, dir)
		if err != nil {
			return nil, nil, err
		}
		messages = append(messages, said)
	}
	slices.SortStableFunc(messages, func(a, b message) int { return a.at.Compare(b.at) })
	return messages, moot, err
}

func messageOf(ctx context.Context, d *desk.Desk, m *model.Mail, dir string) (message, error) {
	text := d.MailText(m)
	said := message{from: desk.ViewMail(m).From, text: text, at: m.At, mail: m}
	if dir != "" && len(text) > leastText {
		path := filepath.Join(dir, "mail", string(m.ID)+".txt")
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return said, err
		}
		said.whole = "The whole of it is in " + path + "."
	}
	if dir != "" && len(m.Attachments) > 0 {
		paths, err := d.Unpack(ctx, m, filepath.Join(dir, "mail"))
		if said.attached = "\nAttached: " + strings.Join(paths, ", "); err != nil {
			said.attached += err.Error()
		}
	}
	return said, nil
}

// attachments copies those of an inbox's item under dir, and returns the line that names them.
func attachments(p *project.Project, task *model.Task, dir string) string {
	if dir == "" {
		return ""
	}
	paths, err := p.UnpackItem(task, dir)
	if err != nil {
		return "\n" + err.Error()
	} else if len(paths) == 0 {
		return ""
	}
	return "\nAttached by its sender: " + strings.Join(paths, ", ")
}

func mailIn(messages []message) (mail []*model.Mail) {
	for _, m := range messages {
		if m.mail != nil {
			mail = append(mail, m.mail)
		}
	}
	return mail
}
