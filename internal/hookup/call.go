package hookup

import (
	"strings"
)

// call is how a hook starts sezwho.
type call struct {
	Program string `json:"program"`
	// Home is SEZWHO_HOME, where that is not the default.
	Home string `json:"home,omitempty"`
	// MCP is set if the agent is given sezwho's tools too.
	MCP bool `json:"mcp,omitempty"`
}

// mark ends each of our commands, and tells them from anyone else's.
const mark = " # added by sezwho"

// refusalOnly lets exit code 2 through only with an answer on stdout. A Go
// program that crashes exits 2 as well, but says nothing there.
const refusalOnly = `said=$("$@"); code=$?; printf %s "$said"; [ $code != 2 ] || [ -z "$said" ] || exit 2`

// command is a hook's line for the user's shell, which may be fish. Whatever
// becomes of sezwho it exits 0, unless a tool is refused: 2 blocks in every
// program, and Gemini CLI takes even the shell's 127 as a refusal.
func (c call) command(agent string, at Moment) string {
	if at == Tool {
		return c.variables() + "/bin/sh -c '" + refusalOnly + "' sh " + c.words(agent) + mark
	}
	return c.variables() + c.words(agent) + " || true" + mark
}

// madeBy holds for the commands of other versions too.
func (c call) madeBy(agent, command string) bool {
	return strings.HasPrefix(command, c.variables()) && strings.Contains(command, c.words(agent))
}

func (c call) words(agent string) string { return shellWord(c.Program) + " hook " + agent }

func (c call) variables() string {
	if c.Home == "" {
		return ""
	}
	return "SEZWHO_HOME=" + shellWord(c.Home) + " "
}

// shellWord keeps a backslash out of the quotes, where fish would read it, and
// parts a $ from the name after it, which the agent programs expand themselves.
func shellWord(text string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`, `$`, `$''`).Replace(text) + "'"
}
