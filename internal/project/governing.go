package project

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"sezwho/internal/config"
	"sezwho/internal/model"
	"sezwho/internal/sandbox"
)

// Governing lists the files of a lasting workspace that decide how later runs go: the settings,
// prompts, the scripts that the settings' commands name, and in the checkout what protect lists.
func (c *Copy) Governing() []string {
	cfg := c.p.Config
	files, commands := []string{config.FileName}, []string{cfg.Setup, cfg.AgentCmd}
	for _, s := range cfg.Schedules {
		if files = append(files, s.PromptFile); s.FollowUp != nil {
			files = append(files, s.FollowUp.PromptFile)
		}
		if s.Proposals != nil {
			commands = append(commands, s.Proposals.Checks...)
		}
	}
	for _, profile := range cfg.Agents {
		commands = append(commands, profile.Command, profile.Path)
	}
	for _, command := range cfg.Commands {
		commands = append(commands, command.Run)
	}
	for _, check := range cfg.Checks {
		commands = append(commands, check.Run)
	}
	for _, command := range commands {
		for _, word := range sandbox.Words(command) {
			if word == "make" {
				files = append(files, "Makefile")
			} else if isScript(c.p.Path(word)) {
				files = append(files, word)
			}
		}
	}
	for _, glob := range cfg.Protect {
		protected, _ := doublestar.Glob(os.DirFS(c.p.checkout()), glob, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		files = append(files, protected...)
	}
	var inside []string
	for _, file := range files {
		path := c.p.Path(file)
		real, _ := filepath.EvalSymlinks(path)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			continue
		}
		inside = append(inside, path, real)
	}
	slices.Sort(inside)
	return slices.DeleteFunc(slices.Compact(inside), func(path string) bool { return !c.Lasting || path == "" || !Within(c.Dir, path) })
}

func isScript(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() &&
		(info.Mode()&0o111 != 0 || slices.Contains([]string{".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl"}, filepath.Ext(path)))
}

func (c *Copy) seal() string { return filepath.Join(c.Home, "governing") }

// digest is of the content, since git may ignore the file. It is empty for anything but a plain file.
func digest(path string) model.Hash {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := os.ReadFile(path)
	return model.HashOf(content)
}

// Seal writes down the governing files as they are, where the recovery of a killed run finds that too.
func (c *Copy) Seal() error {
	digests := map[string]model.Hash{}
	for _, path := range c.Governing() {
		digests[path] = digest(path)
	}
	data, err := json.Marshal(digests)
	if err != nil {
		return err
	}
	return os.WriteFile(c.seal(), data, 0o600)
}

// Unsealed lists the governing files that have changed since Seal, relative to the workspace.
func (c *Copy) Unsealed() (changed []string, err error) {
	if !c.Lasting {
		return nil, nil
	}
	var digests map[string]model.Hash
	data, err := os.ReadFile(c.seal())
	if err == nil {
		err = json.Unmarshal(data, &digests)
	}
	for _, path := range slices.Sorted(maps.Keys(digests)) {
		if digest(path) != digests[path] {
			name, _ := filepath.Rel(c.Dir, path)
			changed = append(changed, name)
		}
	}
	return changed, err
}
