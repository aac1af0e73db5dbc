package work

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"delegate/contracts"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/options/config"
)

func TestMain(m *testing.M) {
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "300"), flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func agents() *config.Config {
	claude := contracts.NamedAgent{Options: contracts.Request{Harness: "claude"}}
	return config.Stored(&contracts.Config{Agents: map[string]contracts.NamedAgent{"alice": claude, "bob": claude}})
}

func TestAnyTextSurvivesThePlan(t *testing.T) {
	pieces := []string{
		"{{x}}", `\{{x}}`, "{{ task }}", "{", `\`, " #12", "# a", `"`, "'", ": ", "- ", "|", ">", "---", "...", "\n", "\n", "\n\n", "\n  ", " ", "\t",
		"\r", "\x1b[0m", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\ufdd0", "\U000e0001", "é😀", "null", "~", "*a", "&a", "!a", "<<", "%", "0x1F", "a",
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(t, "pieces"), "")
		if strings.TrimSpace(text) == "" {
			return
		}
		checkSurvivesThePlan(t, text)
	})
}

func checkSurvivesThePlan(t rapid.TB, text string) {
	w := &work{config: agents(), builders: []builder{{"agent", "alice"}}}
	w.run.Verify, w.run.Constraint = []string{text}, []string{text}
	written, err := w.writePlan([]item{{Item: contracts.Item{Title: text}, text: text, data: text}})
	if err != nil {
		t.Fatal(err)
	}
	asJSON, err := (&Outcome{Plan: written}).PlanJSON()
	if err != nil {
		t.Fatalf("%v in\n%s", err, written)
	}
	for _, form := range []string{written, string(asJSON)} {
		p, err := plan.Load(&contracts.FlowRequest{PlanText: form}, w.config)
		if err != nil {
			t.Fatalf("%v in\n%s", err, form)
		}
		task := p.Plan.Tasks[0]
		if got := []string{task.Agents[0].Prompt, task.Data, task.Verify[0], task.Constraints[0]}; len(slices.Compact(append(got, text))) > 1 {
			t.Fatalf("%q became %q in\n%s", text, got, form)
		}
	}
}

func TestOnlyAnAgentsNameIsAMention(t *testing.T) {
	for text, want := range map[string][]part{
		"First: @alice write it. @bob, document it.": {{"alice", "First: @alice write it."}, {"bob", "@bob, document it."}},
		"@codex fix\n- it\n@alice: test":             {{"codex", "@codex fix\n- it"}, {"alice", "@alice: test"}},
		"Fix it @bob":                                {{"bob", "Fix it @bob"}},
		"mail me@alice or @alice.com, @alice@x.org":  nil,
		"add @types/node, @claude/x and @bobby":      nil,
		`@exec @acp @param "@alice" @alice(x) @`:     nil,
		"say `hi @alice there` and ``a ` @bob b``":   nil,
		"see\n```py\n@alice\ndef f(): ...\n```\nnow": nil,
		"see\n\n    @alice x\n\n<!-- @bob y -->":     nil,
	} {
		if got, err := splitMentions(text, agents()); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}
