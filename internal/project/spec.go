package project

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"sezwho/internal/model"
)

// Conceal readies a spec for an event. If the redactor would change it, the
// exact one goes to the private store, since agents and checks need it whole.
func (p *Project) Conceal(spec model.Spec) (model.Spec, error) {
	spec.Private = ""
	exact, err := json.Marshal(spec)
	if err == nil {
		spec.Private, err = p.Ledger.KeepIfSecret(exact)
	}
	return spec, err
}

// Instruments names each of a task's checks, as the test of its text.
func (p *Project) Instruments(t *model.Task) []model.Hash {
	spec, err := p.Unconceal(t.Spec)
	if err != nil {
		spec = t.Spec
	}
	// Tests that are written for a task are another instrument than the bare command.
	if t.Frozen != nil {
		spec.Hidden = t.Frozen.Folder
	}
	instruments := make([]model.Hash, len(spec.Checks))
	for i, c := range spec.Checks {
		instruments[i] = spec.Instrument(c)
	}
	return instruments
}

// Exact returns a task's spec as it was typed.
func (p *Project) Exact(t *model.Task) (model.Spec, error) {
	if err := t.MayRun(); err != nil {
		return model.Spec{}, err
	}
	spec, err := p.Unconceal(t.Spec)
	if err != nil {
		return spec, fmt.Errorf("task %s: %w", t.ID, err)
	} else if t.Frozen != nil {
		spec.Hidden = filepath.Join(p.Dir, t.Frozen.Folder)
	}
	if text, kept := p.CapturedText(t); kept {
		spec.Text = text
	} else if t.Source != nil && len(t.Source.Keys) > 0 || t.Item != nil && t.Item.Private != "" {
		err = fmt.Errorf("only an excerpt of %s is on this machine: give it a text with sezwho edit", t.ID)
	}
	return spec, err
}

// CapturedText returns a captured task's whole text, if the private store has it.
func (p *Project) CapturedText(t *model.Task) (text string, kept bool) {
	if t.Item != nil && t.Item.Private != "" {
		whole, err := p.Ledger.Private(t.Item.Private)
		return string(whole), err == nil
	} else if t.Source == nil {
		return "", false
	}
	var parts []string
	for _, key := range t.Source.Keys {
		// Of joined tasks, some may have been forgotten.
		if part, err := p.Ledger.Private(key); err == nil {
			parts = append(parts, string(part))
		}
	}
	return strings.Join(parts, "\n\n"), parts != nil
}

// Unconceal undoes Conceal.
func (p *Project) Unconceal(stored model.Spec) (spec model.Spec, err error) {
	if stored.Private == "" {
		return stored, nil
	}
	exact, err := p.Ledger.Private(stored.Private)
	if err == nil {
		err = json.Unmarshal(exact, &spec)
	}
	if err != nil {
		return spec, fmt.Errorf("it holds a secret, and its exact text is not on this machine: %w", err)
	}
	return spec, nil
}

// NamesCheckout reports whether a command holds the checkout's absolute path.
// Such a check can stay green whatever is done to the copy that it runs in.
func (p *Project) NamesCheckout(command string) bool {
	return regexp.MustCompile(`(^|[^\w./-])` + regexp.QuoteMeta(strings.ToValidUTF8(p.Repo.Root, "?")) + `($|[/\s"';)])`).MatchString(command)
}
