package exchange

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"sezwho/internal/desk"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
	"sezwho/internal/project"
)

// file is a parcel as its name describes it, so that one whose events are here need not be read.
// The name is only a hint: nothing is taken in on its word.
type file struct {
	path      string
	last      int64
	prev, end model.Hash
}

const (
	hintLength = 16
	// root stands for the event before a chain's first.
	root = model.Hash("0000000000000000")
)

func hint(id model.Hash) model.Hash { return cmp.Or(id, root)[:hintLength] }

// nameOf is never the same twice, so no file is overwritten and no two machines write one.
func nameOf(p *ledger.Parcel) string {
	const perFolder = 1000
	return fmt.Sprintf("%s/%d/%d-%d-%s-%s-%s.jsonl", p.Writer, p.First/perFolder, p.First, p.Last, hint(p.Prev), hint(p.End), project.RandomID(6))
}

// parseName takes whatever Syncthing and Dropbox add to the name of a conflict copy.
func parseName(name string) (f file, ok bool) {
	parts := strings.SplitN(strings.ToLower(path.Base(name)), "-", 5)
	if len(parts) < 5 || len(parts[2]) != hintLength || len(parts[3]) != hintLength || !strings.HasSuffix(parts[4], ".jsonl") {
		return f, false
	}
	_, firstErr := strconv.ParseUint(parts[0], 10, 63)
	last, err := strconv.ParseInt(parts[1], 10, 64)
	return file{name, last, model.Hash(parts[2]), model.Hash(parts[3])}, firstErr == nil && err == nil
}

// unknown lists the files that have events which the ledger lacks. It asks the ledger only about the ends of chains.
func (s *session) unknown(ctx context.Context, files []file) (unknown []file, err error) {
	here := map[model.Hash]bool{}
	for _, f := range slices.Backward(files) {
		if !here[f.end] {
			if here[f.end], err = s.Ledger.Has(ctx, f.end); err != nil {
				return nil, err
			}
		}
		if here[f.end] {
			here[f.prev] = true
		} else {
			unknown = append(unknown, f)
		}
	}
	slices.Reverse(unknown)
	return unknown, nil
}

// reached returns the ends of the files that a new machine could follow from a chain's start.
func (s *session) reached() map[model.Hash]bool {
	reached := map[model.Hash]bool{root: true}
	for _, f := range s.files {
		reached[f.end] = reached[f.end] || reached[f.prev]
	}
	return reached
}

func (s *session) receive(ctx context.Context, repair bool) error {
	s.Voice.Step("Reading " + s.Target)
	names, err := s.target.list(ctx)
	if err != nil {
		return fmt.Errorf("read %s: %w", s.Target, err)
	}
	s.files, s.Incomplete, s.Problems = nil, nil, []Aside{}
	for _, name := range names {
		if f, ok := parseName(name); ok {
			s.files = append(s.files, f)
		}
	}
	slices.SortFunc(s.files, func(a, b file) int { return cmp.Or(cmp.Compare(a.last, b.last), cmp.Compare(a.path, b.path)) })
	wanted := s.files
	if !repair {
		if wanted, err = s.unknown(ctx, s.files); err != nil {
			return err
		}
	}
	bad, paths, chains := map[string]error{}, map[*ledger.Parcel]string{}, map[model.WriterID][]*ledger.Parcel{}
	err = s.target.read(ctx, wanted, func(f file, data []byte, err error) {
		var p *ledger.Parcel
		if err == nil {
			p, err = ledger.ParseParcel(data, s.ProjectName)
		}
		if err == nil && (hint(p.End) != f.end || hint(p.Prev) != f.prev) {
			err = errors.New("does not hold the events that its name says")
		}
		if err != nil {
			bad[f.path] = err
		} else {
			paths[p], chains[p.Writer] = f.path, append(chains[p.Writer], p)
		}
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", s.Target, err)
	}
	for _, writer := range slices.Sorted(maps.Keys(chains)) {
		refused, err := s.takeIn(ctx, writer, chains[writer])
		if err != nil {
			return err
		}
		for p, why := range refused {
			bad[paths[p]] = why
		}
	}
	return s.setAside(ctx, bad)
}

func (s *session) takeIn(ctx context.Context, writer model.WriterID, parcels []*ledger.Parcel) (refused map[*ledger.Parcel]error, err error) {
	r, err := s.Ledger.Receive(ctx, parcels)
	if ledger.Unwritable(err) || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	} else if err != nil {
		// No writer's events may keep another's out.
		for _, p := range parcels {
			r.Refused[p] = fmt.Errorf("cannot be folded: %w", err)
		}
		return r.Refused, nil
	}
	if s.Received += r.Events; r.Recovered {
		s.Recovered += r.Events
	}
	if r.Forked {
		err = s.SetConditions(ctx, desk.Conditions{forkAlarm + model.AlarmID(writer): {Level: model.Warning,
			Text: fmt.Sprintf("The chain %s has forked, as it does when a machine is restored or copied. Both branches are kept, and sezwho list marks any conflict.", writer)}})
	}
	return r.Refused, err
}

// setAside leaves bad files where they are. It names those whose events no good file has brought.
func (s *session) setAside(ctx context.Context, bad map[string]error) error {
	for _, f := range s.files {
		why := bad[f.path]
		if why == nil || errors.Is(why, ledger.ErrOtherProject) {
			continue
		}
		if here, err := s.Ledger.Has(ctx, f.end); err != nil {
			return err
		} else if aside := (Aside{&f.path, why.Error()}); !here && errors.Is(why, ledger.ErrIncomplete) {
			s.Incomplete = append(s.Incomplete, aside)
		} else if !here {
			s.Problems = append(s.Problems, aside)
		}
	}
	s.files = slices.DeleteFunc(s.files, func(f file) bool { return bad[f.path] != nil })
	return nil
}
