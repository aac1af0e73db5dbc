package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/status/schema"
	"delegate/supervisor/options/config"
)

func TestAnItemsBuilderGetsThePlansChecks(t *testing.T) {
	p := mustLoad(t, `verify: [a, b]
prove: true
items: {x: {title: First, issue: 12}}
tasks:
  step: {item: x, prompt: One}
  build: {item: x, needs: step, prompt: Two, verify: [b, c], data: "{{kept}}"}
  critic: {item: x, reviews: build}
  other: {item: y, prompt: "Mend it\nin full", prove: false}`)
	step, build, critic, other := p.Tasks[0], p.Tasks[1], p.Tasks[2], p.Tasks[3]
	for what, holds := range map[string]bool{
		"items":    slices.Equal(p.Items, []contracts.Item{{Name: "x", Title: "First", Issue: 12}, {Name: "y", Title: "Mend it"}}),
		"checks":   step.Verify == nil && critic.Verify == nil && slices.Equal(build.Verify, []string{"b", "c", "a"}) && len(other.Verify) == 2,
		"prove":    step.Prove == nil && contracts.Value(build.Prove) && other.Prove == nil,
		"schemas":  string(step.OutputSchema) == defaultSchema && string(other.OutputSchema) == builderSchema,
		"data":     build.Data == "{{kept}}",
		"reviewer": critic.ReadOnly() && critic.Rounds == 3 && slices.Equal(critic.Needs, []string{"build"}) && critic.Agents[0].Prompt != "",
		"valid":    schema.Check(critic.OutputSchema) == nil && schema.Check(build.OutputSchema) == nil,
	} {
		if !holds {
			t.Errorf("%s: %+v", what, p)
		}
	}
}

func TestTheConfigGivesItemsTheirChecksAndNotices(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	t.Setenv(config.PathVar, path)
	text := "notify: tell\ndefaults: {verify: [a], prove: true}\nagents: {critic: {harness: codex, sandbox: true, verify: [b]}}"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	req := contracts.FlowRequest{PlanText: "tasks:\n  a: {item: x, prompt: x, candidates: [claude, codex]}\n  r: {item: x, reviews: a, agent: critic}"}
	p, err := Load(&req, c)
	if err != nil {
		t.Fatal(err)
	}
	if a, r := p.Plan.Tasks[0], p.Plan.Tasks[1]; p.Plan.Notify != "tell" || len(a.Verify) != 1 || a.Prove == nil || r.Verify != nil {
		t.Errorf("%+v", p.Plan)
	}
	req.OnLimit = "critic"
	if _, err := Load(&req, c); !strings.Contains(fmt.Sprint(err), "read-only") {
		t.Errorf("a read-only agent takes over: %v", err)
	}
	req = contracts.FlowRequest{PlanText: "tasks: {a: {prompt: x, sandbox: true, harness: claude}}"}
	if err := CheckReadOnly(req, c.ReadOnly()); err != nil {
		t.Errorf("the config's notify reaches a read-only caller: %v", err)
	}
	req.Notify = new("tell")
	if err := CheckReadOnly(req, c.ReadOnly()); !strings.Contains(fmt.Sprint(err), "`notify`") {
		t.Errorf("a read-only caller may run a command: %v", err)
	}
}

func TestBadItemsReviewsAndConditionsAreRefused(t *testing.T) {
	const a = "tasks:\n  a: {prompt: x}\n  b: "
	const item = "tasks:\n  a: {prompt: x, item: i}\n  b: "
	for text, want := range map[string]string{
		item + "{prompt: x}": "b is in none", item + "{prompt: x, item: j, needs: a}": "another item", item + "{prompt: x, item: i}": "both a and b",
		item + "{prompt: x, item: i, needs: a, owns: x}": "cannot have `owns`", item + "{prompt: x, item: j, sandbox: true}": "only read-only",
		item + "{prompt: x, item: a.b}": "no name for an item", "items: {k: }\n" + item + "{reviews: a, item: i}": "k has no task",
		item + "{prompt: x, item: I}":                          "differ only by case",
		"workspace: shared\n" + item + "{reviews: a, item: i}": "shared workspace", "land: true\n" + a + "{prompt: x}": "has none",
		a + "{reviews: b}": "cycle", a + "{reviews: c}": "unknown task", "sandbox: true\n" + a + "{reviews: a}": "a is read-only",
		a + "{reviews: a, verify: x}": "no checks", a + "{reviews: a, sandbox: false}": "is read-only", a + "{reviews: a, candidates: 2}": "each reviewer",
		a + "{reviews: a, output_schema: {type: object}}": "`findings`", a + "{prompt: x, rounds: 2}": "add `reviews`",
		a + "{prompt: x, for_each: [p, q]}\n  c: {reviews: b}": "several tasks",
		a + "{prompt: x, when: a.n > 1}":                       "`needs` of b", a + "{prompt: x, needs: a, when: a.n}": "NEED.FIELD",
		a + "{prompt: x, needs: a, when: a.n = 1}": "NEED.FIELD", a + "{prompt: x, needs: a, when: a.n > high}": "compares numbers",
		a + "{prompt: x, needs: a, when: a.n > 1 and a.m > 2}": "NEED.FIELD",
		"until: 2020-01-01T00:00:00Z":                          "has passed", "until: 7": "07:00", "max_wait: 0": "above 0", "budget: 2m": "2m-tokens",
		"on_limit: wiat": "wait, stop or an agent", "on_limit: exec": "is a command",
	} {
		_, err := load(text)
		if said := fmt.Sprint(err); contracts.ExitCode(err) != contracts.ExitUsage || !strings.HasPrefix(said, "plan:") || !strings.Contains(said, want) {
			t.Errorf("%q gives %q, want %q", text, said, want)
		}
	}
}

func TestWhenTakesTheLongestNeed(t *testing.T) {
	for text, want := range map[string]contracts.When{
		"a.b.c >= 95": {Task: "a.b", Field: "c", Op: ">=", Value: "95"}, "a.x.y!=ok": {Task: "a", Field: "x.y", Op: "!=", Value: `"ok"`},
		"a.x == 'p = q'": {Task: "a", Field: "x", Op: "==", Value: `"p = q"`}, "a.b == true": {Task: "a", Field: "b", Op: "==", Value: "true"},
	} {
		p := mustLoad(t, "tasks:\n  a: {prompt: x}\n  a.b: {prompt: x}\n  c:\n    prompt: x\n    needs: a, a.b\n    when: "+text)
		if got := *p.Tasks[2].When; got != want {
			t.Errorf("%s reads as %+v", text, got)
		}
	}
}

func TestTimesAndBudgetsReadAsPeopleWriteThem(t *testing.T) {
	now := time.Date(2030, 1, 31, 22, 0, 0, 0, time.FixedZone("", 3600))
	for text, hours := range map[string]time.Duration{
		"07:00": 9, "7:00": 9, "7am": 9, "11 PM": 1, "22:00": 24, "8h": 8, "2d": 48, "2030-02-01 07:00": 9, "2030-02-01T07:00:00Z": 10,
	} {
		if at, err := ParseUntil(text, now); err != nil || at.Sub(now) != hours*time.Hour {
			t.Errorf("%s is %v, %v", text, at, err)
		}
	}
	for text, want := range map[string]contracts.Budget{
		"5": {USD: new(5.0)}, "$0.50": {USD: new(0.5)}, "1.5M tokens": {Tokens: new(int64(1_500_000))}, "900-tokens": {Tokens: new(int64(900))},
		"": {}, "0": {}, "nan": {}, "-5": {}, "$5-tokens": {},
	} {
		if got, err := ParseBudget(text); !reflect.DeepEqual(got, want) || (err != nil) != (want == contracts.Budget{}) {
			t.Errorf("%q is %+v, %v", text, got, err)
		}
	}
}

func TestTwoHundredReviewedItemsLoad(t *testing.T) {
	p := mustLoad(t, "verify: x\ntasks:\n"+numbered("  b%d: {item: i%[1]d, prompt: x}\n  r%[1]d: {item: i%[1]d, reviews: b%[1]d, for_each: [p, q]}\n", 200))
	if len(p.Items) != 200 || len(p.Tasks) != 600 {
		t.Errorf("%d items of %d tasks", len(p.Items), len(p.Tasks))
	}
}
