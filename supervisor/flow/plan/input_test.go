package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"

	"delegate/contracts"
	"delegate/supervisor/flow/engine"
)

func TestAHashInAPromptIsTextUnlessItIsAComment(t *testing.T) {
	for written, want := range map[string]string{
		"Fix issue #12 and add a test":           "Fix issue #12 and add a test",
		"Fix é #12: then  #13 # a comment":       "Fix é #12: then  #13",
		"Use #fff, not #include #":               "Use #fff, not #include",
		"#12 is broken":                          "#12 is broken",
		"12 #13":                                 "12 #13",
		"Fix it\n      and #12 too":              "Fix it and #12 too",
		"Fix #12 and #13,\n      then #14 # why": "Fix #12 and #13, then #14",
		"Fix issue\n      #12 today":             "Fix issue #12 today",
		"\n      Fix #12":                        "Fix #12",
		"&p Fix #12":                             "Fix #12",
		"Fix C#, a#b":                            "Fix C#, a#b",
		"Fix it # see #12":                       "Fix it",
		"Fix it   #todo":                         "Fix it",
		"Fix it ## note":                         "Fix it",
		"Fix it\n    #12 is the next step":       "Fix it",
		"'Fix it' #12":                           "Fix it",
		"|- #12\n      Fix # it":                 "Fix # it",
		"#12 is a comment here\n      Text":      "Text",
	} {
		for _, end := range []string{"", "\n    retries: 1 #2 at most\n"} {
			if p, err := load("tasks: #1\n  a:\n    prompt: " + written + end); err != nil {
				t.Errorf("%q: %v", written, err)
			} else if got := p.Plan.Tasks[0].Agents[0].Prompt; got != want {
				t.Errorf("%q reads as %q, want %q", written, got, want)
			}
		}
	}
}

func TestAHashIsKeptInAllFreeText(t *testing.T) {
	plan := mustLoad(t, `
objective: Close #1
vars:
  issue: #2
  name: x #why
setup: #none
verify: grep -q "see #3" NEWS # a comment
tasks:
  a:
    prompt: Fix {{issue}} in {{name}}
    model: large #4
    verify: #5 make test
    deliverable: A note on #6
    constraints: #7
      - Keep #8 open
      - #9 stays
    gate:
      question: Is #10 done?
  b:
    gate: And #11?
    for_each:
      - issue #12
    argv:
      - echo #why
      - "{{item}}"
`)
	a, b := plan.Tasks[0], plan.Tasks[1]
	got := slices.Concat([]string{plan.Objective, plan.Setup, a.Agents[0].Prompt, a.Agents[0].Model, *a.Deliverable, a.Gate.Question, b.Gate.Question},
		plan.Verify, a.Verify, a.Constraints, b.Agents[0].Argv)
	want := []string{"Close #1", "", "Fix #2 in x", "large", "A note on #6", "Is #10 done?", "And #11?", `grep -q "see #3" NEWS`, "Keep #8 open", "#9 stays", "echo", "issue #12"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestAHashInBracketsIsText(t *testing.T) {
	plan := mustLoad(t, `
model: large #1
tasks:
  a: {prompt: Fix #12 and #13, retries: 1, deliverable: 'on #3'} # a comment
  b:
    constraints: [Keep #8 open, Be brief]
    prompt: |
      See #5
      and go
  c: {prompt: Then #14}`)
	a, b, c := plan.Tasks[0], plan.Tasks[1], plan.Tasks[2]
	got := append([]string{plan.Agent.Model, a.Agents[0].Prompt, *a.Deliverable, b.Agents[0].Prompt, c.Agents[0].Prompt}, b.Constraints...)
	if want := []string{"large", "Fix #12 and #13", "on #3", "See #5\nand go\n", "Then #14", "Keep #8 open", "Be brief"}; !slices.Equal(got, want) || a.Retries != 1 {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestAPlanTakesTimesWithUnits(t *testing.T) {
	for written, want := range map[string]contracts.Seconds{"90": 90, "1_800": 1800, "0.5": 0.5, "90s": 90, "30m": 1800, "'2h'": 7200, "1h30m": 5400, "1d": 86400} {
		task := mustLoad(t, strings.ReplaceAll("timeout: T\nverify_timeout: T\ntasks: {a: {prompt: x, idle_timeout: T}}", "T", written)).Tasks[0]
		if *task.Agents[0].Timeout != want || *task.VerifyTimeout != want || *task.IdleTimeout != want {
			t.Errorf("%s reads as %v, %v and %v", written, *task.Agents[0].Timeout, *task.VerifyTimeout, *task.IdleTimeout)
		}
	}
}

func TestOwns(t *testing.T) {
	changed := []string{"!x", "[id]/p", "api/a.go", "api/gen/b.go", "api/v1/gen/c.go", "go.sum"}
	for keys, outside := range map[string]string{
		`retries: 0`:                            "",
		`owns: []`:                              strings.Join(changed, " "),
		`owns: ['api/**', '!api/gen/**']`:       "!x [id]/p api/gen/b.go go.sum",
		`owns: ['!./api/gen/', api]`:            "!x [id]/p api/gen/b.go go.sum",
		`owns: ['!**/gen', '!*.{sum,mod}']`:     "api/gen/b.go api/v1/gen/c.go go.sum",
		`owns: ['api/*', '{go.sum,api/v1}']`:    "!x [id]/p api/gen/b.go",
		`owns: ['.', '!api', 'api/a.go']`:       "api/a.go api/gen/b.go api/v1/gen/c.go",
		`owns: '{{item}}', for_each: ['!x']`:    "[id]/p api/a.go api/gen/b.go api/v1/gen/c.go go.sum",
		`owns: '!{{item}}', for_each: ['[id]']`: "[id]/p",
	} {
		task := mustLoad(t, "tasks: {a: {prompt: x, "+keys+"}}").Tasks[0]
		if got := strings.Join(engine.OutsideOwns(task.Owns, changed), " "); got != outside {
			t.Errorf("%s leaves out %q, want %q", keys, got, outside)
		}
	}
	if stored := []string{strings.Repeat("{a,a}", 40)}; len(engine.OutsideOwns(stored, []string{strings.Repeat("a", 41)})) != 1 {
		t.Error("a stored glob past the limits covers a path")
	}
	if rule := engine.OwnsRule([]string{"api", "!api/gen"}); !strings.HasSuffix(rule, ": api; but none that match these: api/gen") {
		t.Errorf("the agent is told %q", rule)
	}
}

func TestBracesExpandAsTheMatcherReadsThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "?", "{a,b}", "{a,{b,ab}}", "{,a}", "[ab]", `\{`, ","}), 1, 4).Draw(t, "glob")
		glob, name := strings.Join(parts, ""), rapid.StringMatching(`[ab{,]{1,4}`).Draw(t, "name")
		if got, want := len(engine.OutsideOwns([]string{glob}, []string{name})) == 0, doublestar.MatchUnvalidated(glob, name); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
