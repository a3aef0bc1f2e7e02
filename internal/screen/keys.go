package screen

import (
	"context"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Keyboard reads from the terminal.
type Keyboard struct {
	*os.File
}

// Present reports whether there is a person to ask: a terminal, with this process in its foreground.
func (k Keyboard) Present() bool {
	foreground, err := unix.IoctlGetInt(int(k.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}

// Key waits for one of the choices, in either case. It returns 0 for Escape, Ctrl-C and
// the end of input, and for Enter and q unless they are among the choices.
func (k Keyboard) Key(ctx context.Context, choices string) rune {
	before, err := term.MakeRaw(int(k.Fd()))
	if err != nil {
		return 0
	}
	defer func() { _ = term.Restore(int(k.Fd()), before) }()
	for {
		// An arrow key arrives as one read of several bytes that start with Escape.
		typed := make([]byte, 16)
		if !k.waiting(ctx) {
			return 0
		}
		n, err := k.Read(typed)
		if n > 1 && typed[0] == '\x1b' {
			continue
		}
		key := unicode.ToLower(rune(typed[0]))
		if key == '\n' {
			// So it arrives if it was pressed just before the terminal went raw.
			key = '\r'
		}
		if err == nil && strings.ContainsRune(choices, key) {
			return key
		} else if err != nil || strings.ContainsRune("\r\x1bq\x03\x04", key) {
			return 0
		}
	}
}

func (k Keyboard) ready(milliseconds int) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(k.Fd()), Events: unix.POLLIN}}, milliseconds)
	return n > 0
}

func (k Keyboard) waiting(ctx context.Context) bool {
	for ctx.Err() == nil && !k.ready(100) {
		continue
	}
	return ctx.Err() == nil
}

// Forget drops what has been typed and not yet read, so that a stray press
// during a run answers no question.
func (k Keyboard) Forget() {
	before, err := term.MakeRaw(int(k.Fd()))
	if err != nil {
		return
	}
	defer func() { _ = term.Restore(int(k.Fd()), before) }()
	for err == nil && k.ready(0) {
		_, err = k.Read(make([]byte, 256))
	}
}

// Ask reads one edited line. It is not ok if the person gave up with Ctrl-C or Ctrl-D.
func (k Keyboard) Ask(s *Screen, prompt string) (line string, ok bool) {
	before, err := term.MakeRaw(int(k.Fd()))
	if err != nil {
		return "", false
	}
	defer func() { _ = term.Restore(int(k.Fd()), before) }()
	line, err = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{k.File, s.File}, prompt).ReadLine()
	return strings.TrimSpace(line), err == nil
}
