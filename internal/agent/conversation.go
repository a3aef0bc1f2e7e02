package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
)

// Voice says what a part of a log is.
type Voice string

// Printed is whatever is in no program's format.
const (
	Prompted Voice = "prompt"
	Said     Voice = "said"
	Thought  Voice = "thought"
	Called   Voice = "call"
	Returned Voice = "result"
	Erred    Voice = "error"
	Printed  Voice = "output"
)

// Remark is one part of a log. Detail is all that a tool was given.
type Remark struct {
	Voice        Voice
	Text, Detail string
}

// spokenEvent has the fields that tell the story in any of the programs' logs. Their types do not clash.
type spokenEvent struct {
	Type, Role, Content, Output string
	Tool                        string `json:"tool_name"`
	Parameters, Message         json.RawMessage
	Result                      string
	IsError                     bool `json:"is_error"`
	Error                       struct {
		Message string
		Data    struct{ Message string }
	}
	Item struct {
		Type, Text, Message, Command, Tool, Query string
		Output                                    string `json:"aggregated_output"`
		Changes                                   []struct{ Path string }
	}
	Part struct {
		Text, Tool string
		State      struct {
			Input         json.RawMessage
			Output, Error string
		}
	}
}

type conversation []Remark

// Converse reads whole lines of a log as a conversation, leaving out the programs' bookkeeping. Its text is as the log has it.
func Converse(log []byte) []Remark {
	var c conversation
	var printed, said strings.Builder
	flush := func(voice Voice, text *strings.Builder) {
		c.add(voice, text.String())
		text.Reset()
	}
	for line := range bytes.Lines(log) {
		var e spokenEvent
		var next conversation
		if line[0] == '{' {
			// A field of another shape is left empty, and a line that is not JSON leaves them all so.
			_ = json.Unmarshal(line, &e)
		}
		switch {
		case e.Type == "message" && e.Role == "assistant":
			// Gemini's text arrives a few words at a time.
			flush(Printed, &printed)
			said.WriteString(e.Content)
		case next.read(e):
			flush(Printed, &printed)
			flush(Said, &said)
			c = append(c, next...)
		default:
			flush(Said, &said)
			printed.Write(line)
		}
	}
	flush(Printed, &printed)
	flush(Said, &said)
	return c
}

func (c *conversation) add(voice Voice, text string) {
	if strings.TrimSpace(text) != "" {
		*c = append(*c, Remark{Voice: voice, Text: strings.Trim(text, "\r\n")})
	}
}

func (c *conversation) call(tool string, input json.RawMessage) {
	var in toolInput
	var detail bytes.Buffer
	if _ = json.Unmarshal(input, &in); in.Command == "" {
		_ = json.Indent(&detail, input, "", "  ")
	}
	*c = append(*c, Remark{Called, in.describe(tool, ""), detail.String()})
}

// read reports whether it knows the event.
func (c *conversation) read(e spokenEvent) bool {
	switch item, part := e.Item, e.Part; e.Type {
	case "assistant", "user":
		var message struct{ Content json.RawMessage }
		_ = json.Unmarshal(e.Message, &message)
		c.blocks(map[string]Voice{"assistant": Said, "user": Prompted}[e.Type], message.Content)
	case "message":
		c.add(Prompted, e.Content)
	case "text":
		c.add(Said, part.Text)
	case "reasoning":
		c.add(Thought, part.Text)
	case "tool_use":
		if part.Tool == "" {
			c.call(e.Tool, e.Parameters)
		} else {
			c.call(part.Tool, part.State.Input)
		}
		c.add(Returned, part.State.Output)
		c.add(Erred, part.State.Error)
	case "item.started":
		c.add(Called, cmp.Or(item.Command, item.Tool, item.Query))
	case "item.completed":
		c.add(cmp.Or(map[string]Voice{"reasoning": Thought}[item.Type], Said), item.Text)
		c.add(Returned, item.Output)
		c.add(Printed, item.Message)
		for _, change := range item.Changes {
			c.add(Called, "Edit "+change.Path)
		}
	case "tool_result", "result", "error", "turn.failed":
		var message string
		if _ = json.Unmarshal(e.Message, &message); e.IsError {
			message = e.Result
		}
		c.add(Returned, e.Output)
		c.add(Erred, cmp.Or(e.Error.Data.Message, e.Error.Message, message))
	case "system", "stream_event", "rate_limit_event", "init", "thread.started", "turn.started", "turn.completed", "item.updated", "step_start", "step_finish":
	default:
		return false
	}
	return true
}

// blocks reads Claude Code's content, which is a text or a list of blocks.
func (c *conversation) blocks(voice Voice, content json.RawMessage) {
	var text string
	var blocks []struct {
		Type, Text, Thinking, Name string
		Input, Content             json.RawMessage
		IsError                    bool `json:"is_error"`
	}
	_, _ = json.Unmarshal(content, &text), json.Unmarshal(content, &blocks)
	c.add(voice, text)
	for _, b := range blocks {
		switch b.Type {
		case "tool_use":
			c.call(b.Name, b.Input)
		case "tool_result":
			c.blocks(map[bool]Voice{false: Returned, true: Erred}[b.IsError], b.Content)
		default:
			c.add(Thought, b.Thinking)
			c.add(voice, b.Text)
		}
	}
}
