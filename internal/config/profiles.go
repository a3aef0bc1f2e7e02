package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"mvdan.cc/sh/v3/syntax"

	"sezwho/internal/model"
)

// Profile is a named way to run an agent.
type Profile = model.Profile

// profileLinks are the names by which profiles refer to pools and to each
// other. They can be checked only once the whole file is read.
type profileLinks struct {
	pools, fallbacks, grants map[string]value
}

func (d *decoder) profiles(v value, links *profileLinks) map[string]Profile {
	profiles := map[string]Profile{}
	*links = profileLinks{map[string]value{}, map[string]value{}, map[string]value{}}
	d.eachNamed(v, "{fast: {program: claude, model: haiku}}", func(name string, v value) {
		profiles[name] = d.profile(name, v, links)
	})
	return profiles
}

func (d *decoder) profile(name string, v value, links *profileLinks) (p Profile) {
	if v.node.Type() == ast.NullType {
		return p
	}
	d.fields(v, "{program: claude, model: haiku}", []key{
		{"program", into(&p.Program, d.word)},
		{"command", into(&p.Command, d.command)},
		{"path", into(&p.Path, d.executable)},
		{"model", into(&p.Model, d.word)},
		{"args", into(&p.Args, d.arguments)},
		{"env", into(&p.Env, d.variables)},
		{"pool", func(v value) { p.Pool, links.pools[name] = d.word(v), v }},
		{"fallback", func(v value) { p.Fallback, links.fallbacks[name] = d.word(v), v }},
		{"network", func(v value) { p.NoNetwork = !d.allowed(v) }},
		{"context", into(&p.Context, d.context)},
		{"budget", func(v value) { p.Budget = d.allowance(v) }},
		{"price", func(v value) { p.Price = d.price(v) }},
		{"subscription", func(v value) { p.Subscription = new(d.dollars(v)) }},
		{"workspace", into(&p.Workspace, d.path)},
		{"grants", func(v value) { p.Grants, links.grants[name] = d.grants(v), v }},
		{"publish", func(v value) { p.Publish = d.mirror(v) }},
	})
	if p.Publish != (model.Mirror{}) && (p.Workspace == "" || !slices.Contains(p.Grants, model.MayPublish)) {
		d.reject(v, "publish says where a lasting workspace goes: it needs workspace, and grants: [publish]")
	}
	if p.Command != "" && (p.Program != "" || p.Path != "" || p.Model != "" || p.Args != nil) {
		d.reject(v, "a command takes no program, path, model or args: write them into the command")
	}
	return p
}

// context has a floor, since 16 is a slip for 16k and would leave room for no brief.
func (d *decoder) context(v value) int {
	n := d.tokens(v)
	if n > 0 && n < 1000 {
		d.reject(v, fmt.Sprintf("%d tokens hold no brief: write the model's whole context, such as 16k", n))
	}
	return int(n)
}

func (d *decoder) pools(v value) map[string]int {
	pools := map[string]int{}
	d.eachNamed(v, "{gpu: 1}", func(name string, v value) { pools[name] = d.count(v) })
	return pools
}

// eachNamed reads a mapping whose keys are the operator's own names.
func (d *decoder) eachNamed(v value, example string, read func(name string, v value)) {
	mapping, ok := v.node.(*ast.MappingNode)
	if !ok {
		d.reject(v, "write a mapping, such as "+example)
		return
	}
	lines := map[string]int{}
	for _, item := range entries(mapping) {
		name := item.name
		item.name = v.name + "." + name
		switch first, seen := lines[name]; {
		case seen:
			d.reject(item, fmt.Sprintf("already set on line %d: keep one", first))
		case len(strings.Fields(name)) != 1:
			d.reject(item, "not a name: write one word")
		default:
			lines[name] = item.line
			read(name, item)
		}
	}
}

func (d *decoder) checkLinks(c Config, links profileLinks) {
	for name, v := range links.pools {
		if pool := c.Agents[name].Pool; pool != "" {
			if _, ok := c.Pools[pool]; !ok {
				d.reject(v, fmt.Sprintf("there is no pool %q: add it, as in \"pools: {%s: 1}\"", pool, pool))
			}
		}
	}
	for name, v := range links.grants {
		d.checkGrants(v, c.Agents[name].Grants, c.Commands)
	}
	for name, v := range links.fallbacks {
		next := c.Agents[name].Fallback
		if _, ok := c.Agents[next]; !ok && next != "" {
			d.reject(v, fmt.Sprintf("there is no profile %q: add it under agents, if only as \"%s: {}\"", next, next))
		}
		chain := []string{name}
		for ; next != "" && !slices.Contains(chain, next); next = c.Agents[next].Fallback {
			chain = append(chain, next)
		}
		// A circle is reported once, at the first of its names.
		if next == name && name == slices.Min(chain) {
			d.reject(v, "goes in a circle ("+strings.Join(append(chain, name), ", ")+"): remove one fallback")
		}
	}
}

// executable refuses a relative path, which would be looked up in the agent's workspace.
func (d *decoder) executable(v value) string {
	path, _ := d.scalar(v, "one path")
	if strings.Contains(path, "/") && !filepath.IsAbs(path) {
		d.reject(v, fmt.Sprintf("found %q: write an absolute path, or a name on PATH", path))
	}
	return path
}

func (d *decoder) arguments(v value) (args []string) {
	for _, item := range items(v) {
		arg, _ := d.scalar(item, "one argument")
		args = append(args, arg)
	}
	return args
}

func (d *decoder) variables(v value) (env []string) {
	d.eachNamed(v, "{API_KEY: $MY_KEY}", func(name string, v value) {
		if !syntax.ValidName(name) {
			d.reject(v, "not a variable's name: use letters, digits and _")
		}
		text, _ := d.scalar(v, "one value")
		env = append(env, name+"="+text)
	})
	return env
}

func (d *decoder) allowed(v value) bool {
	text, ok := d.scalar(v, "true or false")
	if ok && text != "true" && text != "false" {
		d.reject(v, fmt.Sprintf("found %q: write true or false", text))
	}
	return text == "true"
}
