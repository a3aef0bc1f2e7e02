package serve

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"sezwho/internal/config"
	"sezwho/internal/ledger"
	"sezwho/internal/project"
)

// settings follows sezwho.yaml. The last good text is kept on disk, so that it outlasts a restart and serves each tick.
type settings struct {
	good   config.Config
	loaded bool
	// text is what was last parsed, and fault is why that is not in use.
	text  []byte
	fault error
}

func (s *settings) reload(p *project.Project) error {
	text, err := config.Read(p.Repo.Root)
	if s.loaded && err == nil && s.fault == nil && bytes.Equal(text, s.text) {
		return nil
	}
	var fresh config.Config
	if err == nil {
		fresh, err = config.Parse(text)
	}
	copied := filepath.Join(p.Dir, "last-good.yaml")
	kept, unread := os.ReadFile(copied)
	if !s.loaded && unread == nil && (err != nil || len(bytes.TrimSpace(text)) == 0) {
		s.good, unread = config.Parse(kept)
		s.loaded = unread == nil
	}
	// Another branch in the checkout, or an editor in the middle of saving, must not end the schedules in silence.
	if err == nil && len(bytes.TrimSpace(text)) == 0 && len(s.good.Schedules)+len(s.good.Inboxes) > 0 {
		err = errors.New(config.FileName + ` is missing or empty. To end its schedules and inboxes, leave one line in it: "schedules:"`)
	}
	if s.text, s.fault = text, err; err != nil && !s.loaded {
		return err
	} else if err != nil {
		s.fault = fmt.Errorf("the last good settings stay in use, since the new ones are not: %w", err)
		return nil
	}
	if s.good, s.loaded = fresh, true; bytes.Equal(text, kept) {
		return nil
	}
	if err := ledger.WriteFile(copied, text, os.Rename); err != nil {
		s.fault = fmt.Errorf("no copy of the settings could be kept, to fall back on after a bad edit: %w", err)
	}
	return nil
}
