package plan

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/supervisor/options/document"
)

func FuzzPlan(f *testing.F) {
	f.Add("vars: {v: x}\nbudget: {usd: 5}\ntasks:\n  a: &a {prompt: '{{v}} {{item}}', for_each: [1, 2], owns: ['a/{b,c}/**']}\n" +
		"  b:\n    prompt: |\n      see #12\n    needs: a\n    candidates: 2\n    gate: {question: Go, options: [y, n]}\n")
	f.Add(`{"tasks": {"a": {"argv": ["true"]}, "b": {"reviews": "a"}, "c": {"prompt": "x", "needs": ["b"], "when": "b.passed"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "schema") || strings.Contains(text, "file") {
			t.Skip("it could name any file")
		}
		p, err := load(text)
		if err != nil {
			if !contracts.Is[contracts.BadInput](err) {
				t.Fatalf("no refusal: %v", err)
			}
			return
		}
		if _, err := json.Marshal(p.Plan); err != nil {
			t.Fatalf("it cannot be stored: %v", err)
		}
		named := map[string]int{}
		for _, task := range p.Plan.Tasks {
			named[task.Name]++
		}
		for _, task := range p.Plan.Tasks {
			for _, name := range append(task.Needs, task.Name) {
				if named[name] != 1 {
					t.Fatalf("%d tasks are named %q", named[name], name)
				}
			}
		}
	})
}

func FuzzYAML(f *testing.F) {
	f.Add("a: &x [1.10, 'b', ~, 0x1F, .inf]\nc: {<<: {d: e}, f: *x} # g\nh: >-\n  i #12\n? j\n: !!str k\n")
	f.Fuzz(func(t *testing.T, text string) {
		if root, err := document.Parse("f", "plan", text); err == nil && root != nil && !json.Valid([]byte(root.JSON())) {
			t.Fatalf("as JSON it is %s", root.JSON())
		}
	})
}

func FuzzTemplate(f *testing.F) {
	f.Add(`{{a}} \{{ b }} \\{{c}} {{{d}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := newChecked("").fill(&document.Node{}, Literal(text), nil); err != nil || got != text {
			t.Fatalf("it came back as %q, %v", got, err)
		}
	})
}

func FuzzBounds(f *testing.F) {
	for _, text := range []string{"$5", "2m-tokens", "1h30m", "1.5d", "7 am", "2027-01-02 07:00", "nan"} {
		f.Add(text)
	}
	now := time.Date(2026, 2, 1, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		if b, err := ParseBudget(text); err == nil && (contracts.Value(b.USD) > 0) == (contracts.Value(b.Tokens) > 0) {
			t.Errorf("the budget is %+v", b)
		}
		if s, err := contracts.ParseSeconds(text); err == nil && s.Duration() < 0 {
			t.Errorf("the length is %v", s.Duration())
		}
		if at, err := ParseUntil(text, now); err == nil {
			var stored contracts.Time
			encoded, _ := json.Marshal(at)
			if err := json.Unmarshal(encoded, &stored); err != nil || !stored.Equal(at.Time) || at.Before(now) {
				t.Errorf("%v is stored as %s: %v", at, encoded, err)
			}
		}
	})
}

func FuzzWhen(f *testing.F) {
	f.Add("a.b.c >= -9.5")
	f.Add("a.x!='b = c'")
	f.Fuzz(func(t *testing.T, text string) {
		read := func(text string) (*contracts.When, error) {
			return newChecked("").readWhen(&document.Node{Text: text}, &contracts.Task{Needs: []string{"a", "a.b"}}, nil)
		}
		w, err := read(text)
		if err != nil {
			return
		}
		if again, err := read(w.Task + "." + w.Field + " " + w.Op + " " + w.Value); err != nil || *again != *w || !json.Valid([]byte(w.Value)) {
			t.Fatalf("%+v became %+v, %v", w, again, err)
		}
	})
}
