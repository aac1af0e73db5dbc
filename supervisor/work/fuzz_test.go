package work

import (
	"strings"
	"testing"
)

func FuzzMentions(f *testing.F) {
	f.Add("First @alice: write `@bob` it.\n@bob, read a@alice and @types/node\n# @claude go")
	f.Fuzz(func(t *testing.T, text string) {
		parts, _ := splitMentions(text, agents())
		var joined []string
		for _, p := range parts {
			joined = append(joined, strings.Fields(p.text)...)
		}
		if len(parts) > 0 && strings.Join(joined, " ") != strings.Join(strings.Fields(text), " ") {
			t.Fatalf("words are lost or doubled in %q", parts)
		}
	})
}

func FuzzWrittenPlan(f *testing.F) {
	f.Add("a: {{x}} #12\n  \\{{y}}\n- 'b'")
	f.Fuzz(func(t *testing.T, text string) {
		if checkTask(text) == nil {
			checkSurvivesThePlan(t, text)
		}
	})
}
