package screen

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// Stream copies text of any size. A pipe gets the exact bytes; a terminal gets them escaped.
func (s *Screen) Stream(from io.Reader) error {
	if !s.Terminal {
		_, err := io.Copy(s.File, from)
		return err
	}
	in, out := bufio.NewReader(from), bufio.NewWriter(s.File)
	for {
		r, _, err := in.ReadRune()
		if errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil {
			return err
		}
		if r != '\n' && unsafeRune(r) {
			_, err = out.WriteString(Escape(string(r)))
		} else {
			_, err = out.WriteRune(r)
		}
		if err == nil && in.Buffered() == 0 {
			err = out.Flush()
		}
		if err != nil {
			return err
		}
	}
}

// Diff prints a patch, in colour on a terminal. With most above zero it prints
// only that many lines, and returns how many it left out.
func (s *Screen) Diff(patch io.Reader, most int) (rest int, err error) {
	if !s.Terminal {
		return 0, s.Stream(patch)
	}
	in := bufio.NewReader(patch)
	for n := 0; ; n++ {
		line, err := in.ReadString('\n')
		if line == "" && errors.Is(err, io.EOF) {
			return rest, nil
		} else if line == "" {
			return rest, err
		}
		if most > 0 && n >= most {
			rest++
			continue
		}
		style := map[byte]Style{'+': Green, '-': Red, '@': Cyan, 'd': Bold, 'i': Dim}[line[0]]
		if strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- ") {
			style = Dim
		}
		s.Line(style.Of(strings.TrimSuffix(line, "\n")))
	}
}

// Data is the stream for JSON and Markdown, whose encoders let through characters that a
// terminal acts on. A terminal gets those as JSON spells them, and a pipe the exact bytes.
func (s *Screen) Data() io.Writer {
	if !s.Terminal {
		return s.File
	}
	return &spelling{to: s.File}
}

type spelling struct {
	to io.Writer
	// rest is the start of a character that the last write cut in two.
	rest []byte
}

func (s *spelling) Write(data []byte) (int, error) {
	var safe []byte
	for s.rest = append(s.rest, data...); utf8.FullRune(s.rest); {
		r, size := utf8.DecodeRune(s.rest)
		if s.rest = s.rest[size:]; r != '\n' && unsafeRune(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	_, err := s.to.Write(safe)
	return len(data), err
}
