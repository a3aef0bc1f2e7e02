package hookup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sezwho/internal/proc"
)

// Fire runs each installed command line as its agent would, and returns an error unless sezwho answers. The payload
// is a tool call that the hook refuses: that is the one answer which no other program gives, and nothing is recorded.
func (i Installation) Fire(ctx context.Context, env []string, dir string) error {
	p, err := find(i.Agent)
	if err != nil {
		return err
	}
	d := p.dialect()
	payload := fmt.Sprintf(`{"hook_event_name":%q,"session_id":"doctor","cwd":%s,"tool_name":%q,"tool_input":{"command":"sezwho resume"}}`,
		d.events[Tool], quoted(dir), d.shells[0])
	for _, line := range i.lines(p) {
		var stdout, stderr bytes.Buffer
		exit, err := proc.Scope{ID: "doctor"}.Run(ctx, proc.Command{Args: []string{"/bin/sh", "-c", line}, Dir: dir, Env: env,
			Stdin: strings.NewReader(payload), Stdout: &stdout, Stderr: &stderr, Timeout: 20 * time.Second})
		if err != nil {
			return err
		}
		if !strings.Contains(stdout.String(), `"deny"`) {
			said, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
			return fmt.Errorf("a hook in %s gave no answer (%s)", i.Path, cmp.Or(said, fmt.Sprint("exit code ", exit.Code)))
		}
	}
	return nil
}

// Repair is the command that writes the hooks anew.
func (i Installation) Repair() string { return i.again() }

// lines are the commands in the settings. OpenCode's plugin has none, and makes the same call itself.
func (i Installation) lines(p program) (lines []string) {
	if d, err := readDocument(i.Path); err == nil {
		for _, at := range moments() {
			for _, g := range d.groups(p.dialect().events[at]) {
				for _, h := range g.Hooks {
					if i.call.madeBy(i.Agent, h.Command) && !slices.Contains(lines, h.Command) {
						lines = append(lines, h.Command)
					}
				}
			}
		}
	}
	if lines == nil {
		return []string{i.call.command(i.Agent, Tool)}
	}
	return lines
}
