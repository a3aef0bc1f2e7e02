package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"sezwho/internal/model"
)

// Errand is who is woken, to do what, and for how long.
type Errand struct {
	// PromptFile is read from the checkout at each wake. It follows Prompt.
	Agent, Prompt, PromptFile string
	Timeout                   model.Duration
}

// Wake is what a schedule's run is to do.
type Wake struct {
	Errand
	// Journal holds globs, of which a finished wake must have changed a file.
	Journal []string
	// FollowUp is the longer run that a wake may ask for.
	FollowUp  *Errand
	Proposals *Proposals
}

// Proposals says what becomes of the fixes that a wake suggests.
type Proposals struct {
	// Add is unset in a dry run. Otherwise up to Limit proposals of a wake become tasks, with these checks and this agent.
	Add    bool
	Limit  int
	Checks []model.Check
	Agent  string
	// Topics holds globs of files whose names are topics that exist.
	Topics []string

	// checks are read last, since they may name services.
	checks value
}

// Command is something that sezwho runs outside the sandbox for an agent that is granted it.
type Command struct {
	Run string
	// Sends is a file or folder of the workspace, of which the command gets a scanned copy.
	Sends   string
	Timeout model.Duration
}

func (d *decoder) errandKeys(e *Errand) []key {
	return []key{{"agent", into(&e.Agent, d.word)}, {"prompt", into(&e.Prompt, d.text)},
		{"prompt_file", into(&e.PromptFile, d.path)}, {"timeout", into(&e.Timeout, d.duration)}}
}

func (d *decoder) wakeKeys(w *Wake) []key {
	return append(d.errandKeys(&w.Errand), key{"journal", into(&w.Journal, d.globs)},
		key{"follow_up", func(v value) {
			w.FollowUp = &Errand{}
			if d.fields(v, "{prompt: Work through the queue, timeout: 4h}", d.errandKeys(w.FollowUp)) {
				d.needPrompt(v, *w.FollowUp)
			}
		}},
		key{"proposals", func(v value) { w.Proposals = d.proposals(v) }})
}

func (d *decoder) needPrompt(v value, e Errand) {
	if strings.TrimSpace(e.Prompt) == "" && e.PromptFile == "" {
		d.reject(v, "says nothing to its agent: give it a prompt, or a prompt_file")
	}
}

// checkWake runs once the whole file is read.
func (d *decoder) checkWake(v value, c *Config, w *Wake) {
	if v.node.Type() != ast.MappingType {
		return
	}
	d.needPrompt(v, w.Errand)
	if p := w.Proposals; p != nil && p.checks.node != nil {
		for _, check := range d.checks(p.checks, c.Services) {
			p.Checks = append(p.Checks, check.Check)
		}
		p.checks = value{}
	}
	if w.Agent == "" && c.Agent == "" && c.AgentCmd == "" {
		d.reject(v, "names no agent: write agent: claude, here or at the top")
	}
}

func (d *decoder) proposals(v value) *Proposals {
	p := &Proposals{Limit: 3}
	if v.node.Type() != ast.MappingType {
		return map[bool]*Proposals{true: p}[d.allowed(v)]
	}
	d.fields(v, "{dry_run: false, checks: go test ./...}", []key{
		{"dry_run", func(v value) { p.Add = !d.allowed(v) }},
		{"limit", into(&p.Limit, d.count)},
		{"checks", later(&p.checks)},
		{"agent", into(&p.Agent, d.word)},
		{"topics", into(&p.Topics, d.globs)},
	})
	return p
}

func (d *decoder) path(v value) string {
	path, ok := d.scalar(v, "one path")
	if ok && path == "" {
		d.reject(v, "names nothing: write a path")
	}
	return path
}

// inWorkspace reads a path that must not lead an agent's request to the machine's other files.
func (d *decoder) inWorkspace(v value) string {
	path := d.path(v)
	if path != "" && (!filepath.IsLocal(path) || strings.HasPrefix(path, "~")) {
		d.reject(v, fmt.Sprintf("%q leaves the workspace: write a path from its top folder", path))
	}
	return filepath.Clean(path)
}

// commands reads the named commands that a profile may be granted.
func (d *decoder) commands(v value) map[string]Command {
	all := map[string]Command{}
	d.eachNamed(v, "{deploy: ./deploy.sh}", func(name string, v value) {
		var c Command
		if v.node.Type() == ast.MappingType {
			d.fields(v, "{run: ./deploy.sh, sends: site}", []key{{"run", into(&c.Run, d.command)}, {"sends", into(&c.Sends, d.inWorkspace)}, {"timeout", into(&c.Timeout, d.duration)}})
		} else {
			c.Run = d.command(v)
		}
		if slices.Contains(model.Grants(), model.Grant(strings.ToLower(name))) {
			d.reject(v, "that is the name of a grant of sezwho's own: choose another")
		} else if c.Run == "" {
			d.reject(v, "has nothing to run: write a shell command")
		}
		all[name] = c
	})
	return all
}

func (d *decoder) grants(v value) (grants []model.Grant) {
	for _, item := range items(v) {
		grant := model.Grant(d.word(item))
		if own := model.Grant(strings.ToLower(string(grant))); slices.Contains(model.Grants(), own) {
			grant = own
		}
		grants = append(grants, grant)
	}
	return grants
}

func (d *decoder) checkGrants(v value, grants []model.Grant, commands map[string]Command) {
	known := model.Grants()
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		known = append(known, model.Grant(name))
	}
	for _, grant := range grants {
		if !slices.Contains(known, grant) {
			d.reject(v, fmt.Sprintf("there is no grant %q: use one of %v, or add it under commands", grant, known))
		}
	}
}

func (d *decoder) mirror(v value) (m model.Mirror) {
	d.fields(v, "{from: site, remote: origin, branch: pages}", []key{{"from", into(&m.From, d.inWorkspace)}, {"remote", into(&m.Remote, d.word)}, {"branch", into(&m.Branch, d.word)}})
	return m
}
