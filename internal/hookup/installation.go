package hookup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"sezwho/internal/model"
)

// Installation is one agent's hooks in one settings file.
type Installation struct {
	// Dir is the project's root, or "" for per user. Path is the settings file.
	Agent, Dir, Path string
	Since            time.Time

	call call
	// trustFile is Codex's config.toml.
	trustFile string
}

// record is an installation as it is stored, with what it takes to undo it.
type record struct {
	Agent     string    `json:"agent"`
	Dir       string    `json:"dir,omitempty"`
	Path      string    `json:"path"`
	Since     time.Time `json:"since"`
	Call      call      `json:"call"`
	TrustFile string    `json:"trust_file,omitempty"`
	// ServersFile is where the MCP server was registered.
	ServersFile string `json:"servers_file,omitempty"`
	// Trusted says that it was sezwho that told Codex to trust the project.
	Trusted bool `json:"trusted,omitempty"`
	// Made lists the files and folders that were not there before.
	Made []string `json:"made,omitempty"`
	// Blank has the white space of each object or array that was there but empty, by its path.
	Blank map[string]string `json:"blank,omitempty"`
	// Exclude is the list of git's to which Path was added.
	Exclude string `json:"exclude,omitempty"`

	// from is the checkout that the command was given in, which may be a worktree of Dir.
	from string
}

func (r *record) installation() Installation {
	return Installation{Agent: r.Agent, Dir: r.Dir, Path: r.Path, Since: r.Since, call: r.Call, trustFile: r.TrustFile}
}

func recordsDir(home string) string { return filepath.Join(home, "hooks") }

func (r *record) file(home string) string {
	return filepath.Join(recordsDir(home), r.Agent+"-"+string(model.HashOf([]byte(r.Path))[:12])+".json")
}

// records goes on past a damaged one, so that it hides no other.
func records(home string) (all []*record, damaged error) {
	entries, err := os.ReadDir(recordsDir(home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		path, r := filepath.Join(recordsDir(home), entry.Name()), &record{}
		data, err := os.ReadFile(path)
		if err = cmp.Or(err, json.Unmarshal(data, r)); err == nil {
			all = append(all, r)
		} else if !errors.Is(err, fs.ErrNotExist) {
			damaged = fmt.Errorf("%s cannot be read (%w): remove it, and run sezwho hooks install again", path, err)
		}
	}
	slices.SortStableFunc(all, func(a, b *record) int { return cmp.Compare(a.Dir, b.Dir) })
	return all, damaged
}

// Installed lists what was installed and not uninstalled through sezwho, in all
// projects. home is sezwho's. With an error it still returns those that it could read.
func Installed(home string) ([]Installation, error) {
	all, err := records(home)
	var list []Installation
	for _, r := range all {
		list = append(list, r.installation())
	}
	return list, err
}

// Fault is "" if the hooks would fire for an agent started in dir, and otherwise
// one sentence with the cause and the next step. It only reads files.
func (i Installation) Fault(env []string, dir string) string {
	p, err := find(i.Agent)
	if err != nil {
		return "" // A later sezwho installed them, and only that one can tell.
	}
	if _, err = exec.LookPath(i.call.Program); err != nil {
		err = fmt.Errorf("they call %s, which is gone: run %s", i.call.Program, i.again())
	}
	if err = cmp.Or(err, p.fault(i, env, cmp.Or(dir, i.Dir))); err != nil {
		return fmt.Sprintf("The hooks for %s do not fire, since %v", i.Agent, err)
	}
	return ""
}

// again is the command that repairs the installation.
func (i Installation) again() string {
	if i.Dir == "" {
		return "sezwho hooks install " + i.Agent + " --user"
	}
	return "sezwho hooks install " + i.Agent
}

func (i Installation) removed() error {
	return fmt.Errorf("they were removed from %s or changed: run %s", i.Path, i.again())
}

func (i Installation) elsewhere(dir string) error {
	return fmt.Errorf("%s does not read %s when started in %s: run sezwho hooks install %[1]s --user", i.Agent, i.Path, dir)
}
