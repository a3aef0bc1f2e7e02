package agent_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"sezwho/internal/agent"
)

func TestEachProgramsLogReadsAsAConversation(t *testing.T) {
	for _, program := range agent.Names() {
		log, err := os.ReadFile("testdata/" + program + "/basic.exit0.jsonl")
		if err != nil {
			t.Fatal(err)
		}
		const stray = "a warning\n{\"type\": \"new\"}"
		remarks := agent.Converse(append(log, stray...))
		last := remarks[len(remarks)-2:]
		if !slices.Equal(last, []agent.Remark{{Voice: agent.Said, Text: "Done: wrote out.txt."}, {Voice: agent.Printed, Text: stray}}) {
			t.Errorf("%s ends with %q", program, last)
		}
		if !slices.ContainsFunc(remarks, func(r agent.Remark) bool { return r.Voice == agent.Called && strings.Contains(r.Text, "echo hello") }) {
			t.Errorf("%s calls no tool: %q", program, remarks)
		}
	}
}
