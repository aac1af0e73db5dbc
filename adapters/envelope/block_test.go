package envelope

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"delegate/contracts"
)

func resultBlock(body string) string { return marked(resultMarker, body) + "\n" }

func fullBrief() Brief {
	return Brief{
		Task: "/fix the bug", Cwd: "/repo", Deliverable: "A patch", Constraints: []string{"No new deps, please", "two\nlines"},
		Space: true, Checks: []string{"make test"}, OutputSchema: `{"type":"object"}`,
	}
}

func TestEnvelope(t *testing.T) {
	for name, c := range map[string]struct {
		change     func(*Brief)
		has, lacks string
	}{
		"standard":     {func(*Brief) {}, "Do not stage or commit", "follow-up"},
		"resume":       {func(b *Brief) { b.Resume = true }, "follow-up", "You are carrying"},
		"commit":       {func(b *Brief) { b.AllowCommit = true }, "You may stage and commit", "Do not stage"},
		"sandbox":      {func(b *Brief) { b.Sandbox, b.AllowCommit = true, true }, "read-only", "You may stage"},
		"coordination": {func(b *Brief) { b.Coordination = "Use delegate ask." }, "## Coordination\n\nUse delegate ask.", "without asking"},
	} {
		b := fullBrief()
		c.change(&b)
		got := Wrap(b)
		for _, want := range []string{c.has, b.Task, b.Cwd, b.Deliverable, "- No new deps, please\n- two\n  lines", "- make test", b.OutputSchema, "stash, refs and config",
			"exactly one of three words", statusTemplate} {
			if !strings.Contains(got, want) {
				t.Errorf("%s: lacks %q", name, want)
			}
		}
		if strings.Contains(got, c.lacks) || strings.Contains(got, "@") || got[0] < 'A' || got[0] > 'Z' {
			t.Errorf("%s: got\n%s", name, got)
		}
		if _, found := ReadOutput(got); found || ReadBlock(got) != nil {
			t.Errorf("%s: an echo reads as an answer", name)
		}
	}
	if got := Wrap(Brief{Task: "t", Cwd: "/r"}); strings.Contains(got, outputMarker) || strings.Contains(got, "## Constraints") {
		t.Errorf("an empty section is shown:\n%s", got)
	}
}

func TestReadBlock(t *testing.T) {
	report := func(s contracts.Status, remark, summary string, files ...string) *contracts.SelfReport {
		r := &contracts.SelfReport{Status: s, Remark: remark, Summary: summary}
		if files != nil {
			r.Files = &files[0]
		}
		return r
	}
	const ok, failed = contracts.Successful, contracts.Failed
	good := resultBlock("status: successful\nsummary: Done.\nfiles_changed: a.go, b.go")
	const example = "<<<DELEGATION_RESULT>>> status: successful <<<END_DELEGATION_RESULT>>>"
	done := report(ok, "", "Done.", "a.go, b.go")
	for name, c := range map[string]struct {
		answer string
		want   *contracts.SelfReport
	}{
		"plain":                {"Text.\n\n" + good, done},
		"none":                 {"status: successful", nil},
		"CRLF":                 {strings.ReplaceAll(good, "\n", "\r\n"), done},
		"fenced":               {"```text\n" + good + "```", done},
		"quoted":               {"> " + strings.ReplaceAll(good, "\n", "\n> "), done},
		"escaped":              {strings.NewReplacer("_", `\_`, "<", `\<`).Replace(good), done},
		"echo first":           {Wrap(fullBrief()) + good, done},
		"echo last":            {good + Wrap(fullBrief()), done},
		"in an echoed task":    {Wrap(Brief{Task: "Explain:\n" + good}), nil},
		"in a nested echo":     {Wrap(Brief{Task: Wrap(fullBrief()) + good, Resume: true}), nil},
		"after a half echo":    {opening + "\n" + good, done},
		"mention within":       {resultBlock("status: failed\nsummary: It drops <<<DELEGATION_RESULT>>>\nfiles_changed: none"), report(failed, "", "It drops <<<DELEGATION_RESULT>>>", "")},
		"example within":       {resultBlock("status: failed\nsummary: Try " + example), report(failed, "", "Try "+example)},
		"mention after":        {good + "That was the <<<DELEGATION_RESULT>>> block.", done},
		"mention before":       {"I end with <<<DELEGATION_RESULT>>> now.\n" + good, done},
		"last counts":          {good + resultBlock("status: failed (tests red)"), report(failed, "tests red", "")},
		"last is doubtful":     {good + resultBlock("status: unsure"), report("", "unsure", "")},
		"no status":            {resultBlock("summary: Hm."), report("", "", "Hm.")},
		"one line":             {"<<<DELEGATION_RESULT>>> status: failed summary: No. files_changed: none <<<END_DELEGATION_RESULT>>>", report(failed, "", "No.", "")},
		"markdown":             {"**<<<delegation_result>>>**\n- **Status:** `Successful`\n- **Summary**: Done.\n- **Files changed:** a.go, b.go\n**<<<End_Delegation_Result>>>**", done},
		"table":                {resultBlock("| status | successful |\n|---|---|\n| summary | Done. |\n| files_changed | a.go, b.go |"), done},
		"long summary":         {resultBlock("status: failed\nsummary: One.\n\nstatus: 404\n- two\nfiles_changed: None (read-only)."), report(failed, "", "One.\n\nstatus: 404\n- two", "")},
		"file list":            {resultBlock("status:\n  failed\nfiles_changed:\n- __init__.py\n- b"), report(failed, "", "", "- __init__.py\n- b")},
		"two statuses":         {resultBlock("status: failed\nsummary: x\nstatus: successful"), report(failed, "", "x")},
		"taken back":           {resultBlock("status: successful\nstatus: failed"), report(failed, "", "")},
		"unchosen":             {resultBlock("status: " + statusTemplate + "\nsummary: Done."), report("", statusTemplate, "Done.")},
		"no end":               {strings.Split(good, "<<<END")[0], done},
		"cut off":              {"<<<DELEGATION_RESULT>>>\nstatus: successful\nsummary: I di", report("", "the block was cut off", "I di")},
		"cut, failed":          {good + "<<<DELEGATION_RESULT>>>\nstatus: failed", report(failed, "", "")},
		"after an open output": {"<<<DELEGATION_OUTPUT>>>\n{\"a\":\"b\n" + good, done},
	} {
		if got := ReadBlock(c.answer); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestOnlyAClearSuccessIsSuccessful(t *testing.T) {
	for want, texts := range map[contracts.Status][]string{
		contracts.Successful: {"SUCCESSFUL", "success.", "✅ **successful**", `"successful",`, "`Succeeded`"},
		contracts.Failed:     {"Failed - not successful", "failure", "**failed** (tests red)"},
		contracts.Abandoned:  {"abandoned: no access"},
		"": {"", "done", "ok", "not failed", "done (skipped one slow test)", "successful - I was unable to fix it", "successful (could not run it)",
			"successful (12 passed, 0 failed)", "successful (fixed the failing test)", "successful — no tests fail", "successful: resolved 3 test failures",
			"unsuccessful", "not successful", "❌", "❌ successful", "Tests failed", "**not** successful", "NOT_SUCCESSFUL", "not-successful",
			"partially successful", "Incomplete", "could not complete", "not completed", "cannot proceed", "timed out", "Cancelled",
			"I was unable to fix it", "couldn’t finish", "needs input", "in_progress", "timed_out", "*not* completed",
			"~~successful~~", "successful\nbut one test fails", "successful\nsummary: s\nstatus: could not complete",
			"successful (fixed 2 of 5 failing tests)", "successful (fixed the failing test, 1 fails)",
			"successful (have not fixed the failing test)", "successful?", "successful | failed", "successful/failed", "successful or not",
			"successful (but tests fail)", "~~successful~~ failed", "successful-ish", "successfully failed", "success: false", "successful (2 failing)"},
	} {
		for _, text := range texts {
			if got := ReadBlock(resultBlock("status: " + text + "\nsummary: s")); got == nil || got.Status != want {
				t.Errorf("%q: got %+v, want %q", text, got, want)
			}
		}
	}
}

func TestSummary(t *testing.T) {
	for answer, want := range map[string]string{
		"": noSummary, " \n\n": noSummary, resultBlock("status: failed"): noSummary,
		"One.\r\n\r\nTwo\r\nlines.\r\n\r\n":                           "Two\nlines.",
		"Done.\n\n---\n```\n" + resultBlock("status: failed") + "```": "Done.",
		"Here.\n" + marked(outputMarker, "{\n\n}"):                    "Here.",
		"I left out <<<DELEGATION_RESULT>>> today.":                   "I left out <<<DELEGATION_RESULT>>> today.",
		strings.Repeat("한", 5000):                                     strings.Repeat("한", maxParagraph-1) + "…",
	} {
		if got := Summary(answer); got != want {
			t.Errorf("%.80q: got %.80q, want %.80q", answer, got, want)
		}
	}
}

func TestReadOutputBlock(t *testing.T) {
	out := func(body string) string { return marked(outputMarker, body) + "\n" }
	const inner = `{"a":"<<<END_DELEGATION_OUTPUT>>>"}`
	for answer, want := range map[string]string{
		"{}":                                 "",
		"See <<<DELEGATION_OUTPUT>>> above.": "",
		out("1") + out(`{"a":2}`):            `{"a":2}`,
		out("{}") + out("oops"):              "oops",
		out("```JSON\n[1]\n```"):             "[1]",
		"```\n" + out("true") + "```":        "true",
		out("{}") + out(outputTemplate):      "{}",
		Wrap(Brief{Task: out("{}")}):         "",
		out(inner):                           inner,
		"**<<<DELEGATION_OUTPUT>>>** -1 **<<<END_DELEGATION_OUTPUT>>>**":                     "-1",
		"<<<DELEGATION_OUTPUT>>>\n{}\n" + resultBlock("status: failed"):                      "{}",
		out("{}") + "It is between <<<DELEGATION_OUTPUT>>> and <<<END_DELEGATION_OUTPUT>>>.": "{}",
	} {
		if got, found := ReadOutput(answer); got != want || found != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", answer, got, found, want)
		}
	}
}

func TestSplitFiles(t *testing.T) {
	measured := []string{"a.go", "src/b.go", "docs/x, y.md", "report (1).txt", "app/[id]/page.tsx", ".env", `"caf\351"`}
	for claim, want := range map[string][]string{
		"": {}, "None.": {}, "none (read-only)": {},
		"a.go,src/b.go, a.go": {"a.go", "src/b.go"},
		"a.go src/b.go":       {"a.go", "src/b.go"},
		"- `a.go` (new, 3 lines)\n* **c.go**\n1. d.go": {"a.go", "c.go", "d.go"},
		`"c d.go", 'e.go', and f.go.`:                  {"c d.go", "e.go", "f.go"},
		`["a.go", "c.go"]`:                             {"a.go", "c.go"},
		"`a.go, c.go`":                                 {"a.go", "c.go"},
		"docs/x, y.md, report (1).txt (new)":           {"docs/x, y.md", "report (1).txt"},
		"x, y.md, /repo/docs/x, y.md":                  {"x, y.md", "/repo/docs/x, y.md"},
		"p, q.md":                                      {"p", "q.md"},
		"c.go, src/b.go":                               {"c.go", "src/b.go"},
		"old.go -> new.go":                             {"old.go", "new.go"},
		"c.go - adds x, y, a.go: tidy":                 {"c.go", "a.go"},
		"[a.go](/repo/a.go), [id]/page.tsx":            {"a.go", "[id]/page.tsx"},
		"./.env; __init__.py":                          {"./.env", "__init__.py"},
		"a.go.":                                        {"a.go"},
		`"caf\351"`:                                    {`"caf\351"`},
	} {
		if got := SplitFiles(claim, measured); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", claim, got, want)
		}
	}
}

func FuzzReadBlock(f *testing.F) {
	f.Add(Wrap(Brief{OutputSchema: "{}"}))
	f.Add(resultBlock("**Status:** successful (ok)\nsummary: a\nb\nfiles_changed: `a, b` (new), [c](d) -> \"e\""))
	f.Add(marked(outputMarker, "```json\n{\"a\":\"<<<END_DELEGATION_OUTPUT>>>\"}\n```"))
	f.Fuzz(func(t *testing.T, answer string) {
		if r := ReadBlock(answer); r != nil && r.Status == contracts.Successful && !strings.Contains(strings.ToLower(answer), "succe") {
			t.Fatalf("success out of nothing: %+v", r)
		}
		if r := ReadBlock(answer + "\n" + resultBlock("status: failed")); r == nil || r.Status != contracts.Failed {
			t.Fatalf("the last block did not count: %+v", r)
		}
		if s := Summary(answer); s == "" || utf8.RuneCountInString(s) > maxParagraph {
			t.Fatalf("summary %q", s)
		}
		if text, _ := ReadOutput(answer); !strings.Contains(withoutEchoes(answer), text) {
			t.Fatalf("output %q is not in the answer", text)
		}
		if slices.Contains(SplitFiles(answer, []string{"a, b", "c"}), "") {
			t.Fatal("an empty path")
		}
	})
}

// The answers are awkward on purpose: the time must follow their size.
func BenchmarkReadAnswer(b *testing.B) {
	for name, unit := range map[string]string{
		"prose": "Some words.\n", "brackets": "<<", "markers": `<<<DELEGATION_OUTPUT>>>"`, "status": "x\n", "files": "a (b), ",
	} {
		answer := "<<<DELEGATION_RESULT>>>\nstatus: failed\n" + strings.Repeat(unit, 1<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(answer)))
			for b.Loop() {
				ReadBlock(answer)
				ReadOutput(answer)
				Summary(answer)
				SplitFiles(answer, nil)
			}
		})
	}
}
