package inbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"regexp"
	"strings"
	"time"

	"sezwho/internal/model"
	"sezwho/internal/redact"
)

// ownHeader marks our replies, so that a copy of one is never an item.
const ownHeader = "X-Sezwho"

// sendMail gives a mail to a command that works as sendmail -t does. Each header is built anew
// from parsed values, since all that is in them came from the other side.
func (s Setting) sendMail(ctx context.Context, to model.Address, text string) error {
	from, err := mail.ParseAddress(s.From)
	if err != nil {
		return Refused("the inbox has no address to send from: set from")
	}
	reader, err := mail.ParseAddress(to.To)
	// To a mail program, these would be an option, a command or a file.
	if err != nil || strings.ContainsAny(reader.Address[:1], "-|/") {
		return ErrNoWayBack
	}
	subject := redact.Excerpt(to.Subject)
	ids := regexp.MustCompile(`<[!-;=?-~]{1,250}>`)
	parent := ids.FindString(to.Message)
	if s.Source == "maildir" && !strings.HasPrefix(strings.ToLower(subject), "re:") {
		subject = "Re: " + subject
	}
	var letter bytes.Buffer
	for _, header := range [][2]string{
		{"From", from.String()}, {"To", (&mail.Address{Address: reader.Address}).String()},
		{"Subject", strings.ReplaceAll(mime.QEncoding.Encode("utf-8", subject), "?= =?", "?=\n =?")}, {"Date", s.Now().Format(time.RFC1123Z)},
		{"Message-ID", "<" + rand.Text() + from.Address[strings.LastIndexByte(from.Address, '@'):] + ">"},
		{"In-Reply-To", parent}, {"References", strings.TrimSpace(ids.FindString(to.Thread) + " " + parent)},
		{"Auto-Submitted", "auto-replied"}, {ownHeader, "reply"},
		{"MIME-Version", "1.0"}, {"Content-Type", "text/plain; charset=utf-8"}, {"Content-Transfer-Encoding", "quoted-printable"},
	} {
		if header[1] != "" {
			fmt.Fprintf(&letter, "%s: %s\n", header[0], header[1])
		}
	}
	letter.WriteString("\n")
	body := quotedprintable.NewWriter(&letter)
	_, err = io.WriteString(body, text+"\n")
	if err := cmp.Or(err, body.Close(), s.MayLeave(ctx)); err != nil {
		return err
	}
	// A local program takes local line ends. Without -i, it would end the mail at a lone dot.
	local := strings.ReplaceAll(letter.String(), "\r\n", "\n")
	return s.shell(ctx, cmp.Or(s.Sendmail, "sendmail -t -i"), strings.NewReader(regexp.MustCompile(`(?m)^\.$`).ReplaceAllString(local, "=2E")), io.Discard)
}
