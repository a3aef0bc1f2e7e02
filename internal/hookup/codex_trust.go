package hookup

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// codexSettings is what matters to hooks in a config.toml.
type codexSettings struct {
	tomlText `toml:"-"`
	path     string

	Features struct {
		Hooks    *bool `toml:"hooks"`
		OldHooks *bool `toml:"codex_hooks"`
	} `toml:"features"`
	Projects map[string]struct {
		Level string `toml:"trust_level"`
	} `toml:"projects"`
	Hooks struct {
		State map[string]struct {
			Hash    string `toml:"trusted_hash"`
			Enabled *bool  `toml:"enabled"`
		} `toml:"state"`
	} `toml:"hooks"`
	Servers map[string]struct {
		server
		Tools map[string]struct{} `toml:"tools"`
	} `toml:"mcp_servers"`
	ManagedOnly bool `toml:"allow_managed_hooks_only"`
}

func readCodexSettings(path string) (codexSettings, error) {
	t, err := readText(path)
	if err != nil {
		return codexSettings{}, err
	}
	return parseCodexSettings(path, tomlText{t})
}

func parseCodexSettings(path string, t tomlText) (s codexSettings, err error) {
	if err = toml.Unmarshal([]byte(t.body), &s); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			err = fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
		}
		return s, unreadable(path, err)
	}
	s.tomlText, s.path = t, path
	return s, nil
}

// codexHook is a hook as Codex knows it: by its place in its file, and by a hash of what it does.
type codexHook struct {
	handler
	key, hash string
}

func codexEvent(at Moment) string {
	return events{SessionStart: "session_start", Prompt: "user_prompt_submit", Tool: "pre_tool_use", TurnEnd: "stop", SessionEnd: "session_end"}[at]
}

// codexHooks lists the hooks of the events that we use. The hash is right only for ours.
func codexHooks(path string, d *document) (hooks []codexHook) {
	for _, at := range moments() {
		for i, g := range d.groups(codex{}.dialect().events[at]) {
			for j, h := range g.Hooks {
				hooks = append(hooks, codexHook{h, fmt.Sprintf("%s:%s:%d:%d", path, codexEvent(at), i, j), codexHash(at, g.Matcher, h)})
			}
		}
	}
	return hooks
}

// codexHash is of compact JSON with sorted keys, and with the defaults filled in.
func codexHash(at Moment, matcher string, h handler) string {
	if matcher != "" {
		matcher = `,"matcher":` + quoted(matcher)
	}
	identity := fmt.Sprintf(`{"event_name":%s,"hooks":[{"async":false,"command":%s,"timeout":%d,"type":"command"}]%s}`,
		quoted(codexEvent(at)), quoted(h.Command), h.Timeout, matcher)
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(identity)))
}

func (s codexSettings) trusts(hook codexHook) bool {
	state := s.Hooks.State[hook.key]
	return state.Hash == hook.hash && (state.Enabled == nil || *state.Enabled)
}

// retrusted follows an edit of hooks.json. Trust goes by a hook's place, so that of
// the user's own hooks must move with them when one of ours is taken from before them.
func (s codexSettings) retrusted(r *record, before, after *document) tomlText {
	t, was, now := s.tomlText, codexHooks(r.Path, before), codexHooks(r.Path, after)
	stays := func(hook codexHook) bool {
		return s.trusts(hook) && slices.Contains(was, hook) && slices.Contains(now, hook)
	}
	for _, hook := range was {
		if hook.ours() && !stays(hook) {
			t = t.withoutTable("hooks", "state", hook.key)
		}
	}
	// Ours may have been taken out by hand, and left their trust behind.
	for _, at := range moments() {
		g := wanted(codex{}, r.Call, at)
		hash := codexHash(at, g.Matcher, g.Hooks[0])
		for key, state := range s.Hooks.State {
			if state.Hash == hash && strings.HasPrefix(key, r.Path+":") && !stays(codexHook{g.Hooks[0], key, hash}) {
				t = t.withoutTable("hooks", "state", key)
			}
		}
	}
	theirsNow := slices.DeleteFunc(slices.Clone(now), codexHook.ours)
	for i, hook := range slices.DeleteFunc(slices.Clone(was), codexHook.ours) {
		if to := theirsNow[i].key; to != hook.key {
			t = t.withoutTable("hooks", "state", to).withTableRenamed(to, "hooks", "state", hook.key)
		}
	}
	for _, hook := range now {
		if hook.ours() && !stays(hook) {
			t = t.withoutTable("hooks", "state", hook.key).withTable("trusted_hash = "+quoted(hook.hash), "hooks", "state", hook.key)
		}
	}
	return t
}
