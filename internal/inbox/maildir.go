package inbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"sezwho/internal/model"
)

// maildir reads a Maildir, and changes nothing in it, so that a mail program can share it.
type maildir struct {
	Setting
}

func newMaildir(s Setting) Source { return maildir{s} }

func (d maildir) Place() string { return "maildir/" + d.folderName() }

// Read looks in cur too, since a mail program may move a message there first. The cursor is the
// time of the newest message that had been read when sezwho came: up to there, read mail is history.
func (d maildir) Read(ctx context.Context, r *Reading) error {
	var files []listedFile
	for _, sub := range []string{"new", "cur"} {
		more, err := listFiles(filepath.Join(d.resolve(d.Path), sub))
		if files = append(files, more...); err != nil {
			return err
		}
	}
	history, _ := strconv.ParseInt(r.Cursor, 10, 64)
	if r.Cursor == "" {
		for _, file := range files {
			if _, flags := file.flags(); strings.Contains(flags, "S") {
				history = max(history, min(file.Mtim.Nano(), file.Ctim.Nano()))
			}
		}
		if err := r.commit(ctx, fmt.Sprint(history)); err != nil {
			return err
		}
	}
	for _, file := range files {
		unique, flags := file.flags()
		if strings.ContainsAny(flags, "DT") || strings.Contains(flags, "S") && min(file.Mtim.Nano(), file.Ctim.Nano()) <= history {
			continue
		}
		// Message-ID is the sender's to choose, so it could make one message hide another.
		r.take(ctx, unique, func(m *Message) error {
			m.Received, m.Estimated = file.arrival(r), true
			raw, err := readFile(file.path)
			refusal, refused := errors.AsType[Refused](err)
			if err == nil || len(raw) > 0 && refused {
				err = d.parseMail(m, raw, !refused)
			} else if refused {
				err = nil
			}
			if refused {
				m.remark("The mail %q was not read whole: %s.", file.path, refusal)
			}
			return err
		})
	}
	return r.commit(ctx, "")
}

// flags splits a name into the part that never changes, and letters such as S for seen, D for draft and T for trashed.
func (f listedFile) flags() (unique, flags string) {
	unique, info, _ := strings.Cut(filepath.Base(f.path), ":")
	// mbsync and Dovecot add fields such as ,U=7 to a name later.
	unique, _, _ = strings.Cut(unique, ",")
	return unique, strings.TrimPrefix(info, "2,")
}

func (d maildir) Reply(ctx context.Context, to model.Address, text string) error {
	return d.sendMail(ctx, to, text)
}
