package exchange

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"sezwho/internal/gate"
	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

// send puts in the target what it lacks. If a gate refuses, only stops and resumes leave.
func (s *session) send(ctx context.Context) error {
	reached := s.reached()
	parcels, problems, err := s.Ledger.Unsent(ctx, s.ProjectName, hostName(), func(id model.Hash) bool { return reached[hint(id)] })
	if err != nil {
		return err
	}
	for _, problem := range problems {
		s.Problems = append(s.Problems, Aside{Why: problem})
	}
	work, err := s.target.lacks(ctx)
	if err != nil {
		return err
	} else if len(parcels)+len(work.commits) == 0 {
		return work.done()
	}
	var clean []*ledger.Parcel
	refusal := gate.Pass(ctx, s.Project, func(scan *gate.Scan) (err error) {
		if clean, err = s.scan(ctx, scan, parcels); err != nil || len(work.commits) == 0 {
			return err
		}
		return scan.Objects(ctx, work.commits, work.held)
	})
	if refusal == nil {
		if err := s.put(ctx, clean, work.commits); err != nil {
			return err
		}
		return work.done()
	}
	var signals []*ledger.Parcel
	for _, p := range parcels {
		if p.OnlySignals() && gate.Harmless(ctx, s.Project, words(p)) {
			signals = append(signals, p)
		}
	}
	if err := s.put(ctx, signals, nil); err != nil || len(signals) == len(parcels) && len(work.commits) == 0 {
		return err
	}
	return refusal
}

// scan leaves out another machine's parcel that holds a secret, or anyone could keep this machine's from leaving.
func (s *session) scan(ctx context.Context, scan *gate.Scan, parcels []*ledger.Parcel) (clean []*ledger.Parcel, err error) {
	for _, p := range parcels {
		where, secret := fmt.Sprintf("events %d to %d of chain %s", p.First, p.Last, p.Writer), false
		if p.Relayed {
			secret, err = scan.Holds(ctx, words(p))
		} else {
			err = scan.Content(ctx, where, strings.NewReader(words(p)))
		}
		if err != nil {
			return nil, err
		}
		if secret {
			s.Problems = append(s.Problems, Aside{Why: where + " are not passed on, since they hold what looks like a secret"})
		} else {
			clean = append(clean, p)
		}
	}
	return clean, nil
}

// words has each distinct string of a parcel's events once. JSON's escapes would hide a secret, and its field names make ids look like one.
func words(p *ledger.Parcel) string {
	var text strings.Builder
	seen := map[string]bool{}
	for _, stored := range p.Events {
		tokens := json.NewDecoder(bytes.NewReader(stored))
		tokens.UseNumber()
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			if word, ok := token.(string); ok && !seen[word] {
				seen[word] = true
				text.WriteString(word + "\n\n")
			}
		}
	}
	return text.String()
}

func (s *session) put(ctx context.Context, parcels []*ledger.Parcel, work []model.OID) error {
	if len(parcels)+len(work) == 0 {
		return nil
	}
	s.Voice.Step("Sending to " + s.Target)
	files, events := map[string][]byte{}, 0
	for _, p := range parcels {
		files[nameOf(p)], events = p.Bytes(), events+len(p.Events)
	}
	err := s.target.put(ctx, files, work)
	if err == nil {
		s.Sent += events
	} else if !errors.Is(err, errOvertaken) {
		err = fmt.Errorf("write to %s: %w", s.Target, err)
	}
	return err
}
