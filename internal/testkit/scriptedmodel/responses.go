package scriptedmodel

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
)

// CodexEnv writes settings into home that point Codex at the server, with no
// retries and no other traffic, and returns the variable with a dummy key.
func (s *Server) CodexEnv(home string) []string {
	s.write(filepath.Join(home, ".codex", "config.toml"), `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "`+s.URL+`/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`)
	return []string{"SCRIPTED_API_KEY=dummy-key"}
}

// responses speaks the streaming form of OpenAI's Responses API. Each answer
// counts 1200 tokens in, of which 200 are from the cache, and 50 out.
func (s *Server) responses(w http.ResponseWriter, r *http.Request) {
	step, n := s.next(r)
	if f := step.failure; f != nil {
		f.send(w, f.openAI())
		return
	}
	if step.shell != "" {
		step = Tool("exec_command", fmt.Sprintf(`{"cmd":%s,"yield_time_ms":30000}`, quote(step.shell)))
	}
	item := fmt.Sprintf(`{"type":"message","id":"msg_%04d","role":"assistant","content":[{"type":"output_text","text":%s}]}`, n, quote(step.text))
	if step.tool != "" {
		name := `"name":` + quote(step.tool)
		// An MCP server's tools are in a namespace, which a script writes before a dot.
		if namespace, tool, found := strings.Cut(step.tool, "."); found {
			name = `"namespace":` + quote(namespace) + `,"name":` + quote(tool)
		}
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%04d",%s,"arguments":%s}`, n, name, quote(string(step.input)))
	}
	send := events(w)
	send("response.created", fmt.Sprintf(`,"response":{"id":"resp_%04d"}`, n))
	send("response.output_item.done", `,"output_index":0,"item":`+item)
	send("response.completed", fmt.Sprintf(`,"response":{"id":"resp_%04d","usage":{"input_tokens":1200,`+
		`"input_tokens_details":{"cached_tokens":200},"output_tokens":50,"output_tokens_details":{"reasoning_tokens":10},"total_tokens":1250}}`, n))
}

// openAI is the body of an error in both of OpenAI's APIs.
func (f *Failure) openAI() string {
	return fmt.Sprintf(`{"error":{"type":%[1]s,"code":%[1]s,"message":%s%s}}`, quote(f.Type), quote(f.Message), f.fields())
}
