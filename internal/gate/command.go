package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Command is an outward act that is not a push.
type Command struct {
	Args []string
	// Dir is where it runs, and where relative paths start.
	Dir string
	// Paths is what it sends without naming it.
	Paths []string
	// Stdin is replaced, by the scan, with the very bytes that were scanned.
	Stdin *os.File
}

// Command scans a command's arguments, the files and folders that they name, and its input.
func (s *Scan) Command(ctx context.Context, c *Command) error {
	// Together, since a flag's name is often what shows its value to be a secret.
	s.Name(ctx, "the arguments", strings.Join(c.Args, " "), "")
	w := walk{s, c.Dir, map[string]bool{}}
	for i, arg := range c.Args[1:] {
		if strings.HasPrefix(c.Args[i], "-") && !strings.Contains(c.Args[i], "=") {
			s.Name(ctx, "the arguments", c.Args[i]+"="+arg, "")
		}
		for _, name := range w.named(arg, isScript(c.Args[:i+1])) {
			if _, err := os.Lstat(w.resolve(name)); err != nil && !errors.Is(err, fs.ErrPermission) {
				continue
			}
			if err := w.visit(ctx, name, true); err != nil {
				return err
			}
		}
	}
	for _, name := range c.Paths {
		if _, err := os.Stat(w.resolve(name)); err != nil {
			return err
		}
		if err := w.visit(ctx, name, true); err != nil {
			return err
		}
	}
	return s.input(ctx, c)
}

// isScript reports whether the argument after these is a script for a shell.
func isScript(before []string) bool {
	flag := before[len(before)-1]
	return strings.HasPrefix(flag, "-") && strings.HasSuffix(flag, "c") && slices.ContainsFunc(before, func(arg string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh"}, filepath.Base(arg))
	})
}

// walk is the scan of the files of one command.
type walk struct {
	*Scan
	dir string
	// seen holds real paths, so that a loop of links ends.
	seen map[string]bool
}

func (w walk) resolve(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	// Not Join, which would take link/.. for the folder that the link is in.
	return w.dir + string(filepath.Separator) + name
}

// named lists the paths that an argument may stand for: itself, and the value
// in --flag=PATH, -fPATH, field=@PATH;type=T and file://PATH.
func (w walk) named(arg string, script bool) []string {
	_, value, _ := strings.Cut(arg, "=")
	_, attached, _ := strings.Cut(arg, "@")
	attached, _, _ = strings.Cut(attached, ";")
	_, located, _ := strings.Cut(arg, "file://")
	names := []string{arg, value, attached, located}
	if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
		names = append(names, arg[2:])
	}
	if script {
		for word := range strings.FieldsFuncSeq(arg, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("'\"`;&|<>()", r) }) {
			matches, _ := filepath.Glob(w.resolve(word))
			names = slices.Concat(names, w.named(word, false), matches)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return name == "" || name == "/dev/stdin" || name == "/dev/stdout" || name == "/dev/stderr"
	})
}

// visit scans a file or a folder. It follows links, as the command may.
func (w walk) visit(ctx context.Context, name string, given bool) error {
	path := w.resolve(name)
	w.Name(ctx, "the name of "+name, filepath.Base(name), "")
	if target, err := os.Readlink(path); err == nil {
		w.Name(ctx, "the link "+name, target, "")
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ctx.Err()
	case err != nil:
		return err
	case given && info.Mode()&fs.ModeNamedPipe != 0:
		return fmt.Errorf("%s is a pipe, which can be read only once: save it to a file, or give it as stdin", name)
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil
	}
	actual, err := filepath.EvalSymlinks(path)
	if err != nil || w.seen[actual] {
		return err
	}
	w.seen[actual] = true
	if !info.IsDir() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return w.Content(ctx, name, file)
	}
	if filepath.Base(actual) == ".git" {
		w.p.Voice.Warn("a .git folder is among the files, and the history packed in it is not scanned: send a folder without one")
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err := w.visit(ctx, strings.TrimSuffix(name, "/")+"/"+entry.Name(), false); err != nil {
			return err
		}
	}
	return err
}

// input reads all of stdin, unless it is a terminal or /dev/null.
func (s *Scan) input(ctx context.Context, c *Command) error {
	if info, err := c.Stdin.Stat(); err != nil || info.Mode()&fs.ModeCharDevice != 0 {
		return err
	}
	held, err := namelessFile()
	if err != nil {
		return err
	}
	source := c.Stdin
	c.Stdin = held
	// A read of an inherited pipe cannot be interrupted, so Ctrl-C leaves it behind.
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(held, source)
		copied <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err = <-copied:
	}
	size, seekErr := held.Seek(0, io.SeekCurrent)
	_, rewindErr := held.Seek(0, io.SeekStart)
	if err := errors.Join(err, seekErr, rewindErr); err != nil {
		return err
	}
	return s.Content(ctx, "stdin", io.NewSectionReader(held, 0, size))
}

// Files scans files and folders, given by absolute paths.
func (s *Scan) Files(ctx context.Context, paths []string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, walk{s, filepath.Dir(path), map[string]bool{}}.visit(ctx, filepath.Base(path), true))
	}
	return err
}
