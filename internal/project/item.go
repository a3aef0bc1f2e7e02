package project

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"sezwho/internal/ledger"
	"sezwho/internal/model"
)

// Envelope is what an inbox's message has beside its text. It stays in the private store.
type Envelope struct {
	// Name is what the sender calls themselves.
	Name string `json:"name,omitempty"`
	// Place names the source that it came through, and Address says where a reply goes there.
	Place   string        `json:"place"`
	Address model.Address `json:"address"`
	Files   []string      `json:"files,omitempty"`
}

// KeepMessage puts a message's text, envelope and attachments in the private store.
func KeepMessage(tx *ledger.Tx, key, text string, e Envelope, files []model.ItemFile) error {
	for i, f := range files {
		name := fmt.Sprintf("%d-%s", i+1, safeName(f.Name))
		if err := tx.KeepPrivate(key+"-"+name, string(f.Content)); err != nil {
			return err
		}
		e.Files = append(e.Files, name)
	}
	data, err := json.Marshal(e)
	return cmp.Or(err, tx.KeepPrivate(key+"-envelope", string(data)), tx.KeepPrivate(key, text))
}

// safeName makes a sender's name for a file one that is safe in a path, a shell and a brief. It keeps the end, which has the type.
func safeName(name string) string {
	const most = 48
	safe := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, cmp.Or(name, "attachment")))
	return string(safe[max(0, len(safe)-most):])
}

// Envelope returns that of a task from an inbox, or of an order, by its id.
func (p *Project) Envelope(key string) (e Envelope, err error) {
	data, err := p.Ledger.Private(key + "-envelope")
	if err != nil {
		return e, err
	}
	return e, json.Unmarshal(data, &e)
}

// UnpackItem copies the attachments of a task from an inbox into a folder of its own under dir, and returns their paths.
func (p *Project) UnpackItem(t *model.Task, dir string) (paths []string, err error) {
	if t.Item == nil || t.Item.Attachments == 0 {
		return nil, nil
	}
	e, err := p.Envelope(string(t.ID))
	if err != nil {
		return nil, fmt.Errorf("the attachments of %s are not on this machine: %w", t.ID, err)
	}
	for _, name := range e.Files {
		path := filepath.Join(dir, string(t.ID), name)
		content, err := p.Ledger.Private(string(t.ID) + "-" + name)
		if err := cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
