package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/jsonschema-go/jsonschema"

	"delegate/contracts"
	"delegate/supervisor/options/config"
	"delegate/supervisor/options/document"
)

func load(text string) (*Checked, error) {
	return Load(&contracts.FlowRequest{PlanText: text, Harness: []string{"claude"}}, config.Stored(nil))
}

func mustLoad(t *testing.T, text string) contracts.Plan {
	t.Helper()
	p, err := load(text)
	if err != nil {
		t.Fatal(err)
	}
	return p.Plan
}

// numbered repeats a format with one %d.
func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestAPlanReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "tasks:\n  a:\n    prompt: |\n      Fix é/😀.\n      Then stop.\n    sandbox: true\n  b:\n    argv: [echo, '1.10', 'no', 'null']\n    needs: [a]\n" +
		"    gate: {question: Go, options: ['yes', 'no']}\n"
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	want := mustLoad(t, clean)
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": wide,
		"markers": "%YAML 1.2\n---\n" + clean + "...\n", "unquoted": strings.ReplaceAll(clean, "'", ""),
		"strings for lists": strings.NewReplacer("[a]", "a", "['yes', 'no']", "'yes, no'", "[echo, '1.10', 'no', 'null']", "echo 1.10 no null").Replace(clean),
		"yes for true":      strings.Replace(clean, "true", "Yes", 1),
		"a merge":           strings.Replace(clean, "sandbox: true", "<<: {sandbox: true, prompt: other}", 1),
		"JSON": "{\n\t\"tasks\": {\"a\": {\"prompt\": \"Fix \\u00e9\\/\\ud83d\\ude00.\\nThen stop.\\n\", \"sandbox\": true, \"owns\": null},\n" +
			`"b":{"argv":["echo",1.10,"no","null"],"needs":["a"],"gate":{"question":"Go","options":["yes","no"]}}}}`,
	} {
		if p, err := load(text); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !reflect.DeepEqual(p.Plan, want) {
			t.Errorf("%s reads as %+v, want %+v", name, p.Plan, want)
		}
	}
}

func TestABadPlanIsRefusedWithItsLineAndCause(t *testing.T) {
	task := func(keys string) string { return "tasks:\n  a: {prompt: x, " + keys + "}" }
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for _, c := range [][2]string{
		{"# nothing\n", "empty"}, {"[a]", "must be a mapping"}, {"objective: x", "needs `tasks`"}, {"tasks: [a]", "needs `tasks`"},
		{"task: {}", "did you mean tasks"}, {"tasks:\n\ta: 1", "not valid YAML"}, {task("") + "\n---\n" + task(""), "second document"},
		{"version: 2", "from 1 to 1"}, {"concurrency: 0", "whole number"}, {"budget: {usd: $5}", "plain number"}, {"budget: {usd: .nan}", "plain number"},
		{"budget: {dollars: 5}", "unknown key"}, {"timeout: soon", "30m"}, {"timeout: 0s", "above 0"}, {"workspace: own", "isolated or shared"}, {"verify: ['']", "empty command"},
		{"verify:\n  -\n" + task(""), "empty"}, {"workspace: shared\nsetup: x", "has none"},
		{"tasks: {a: {}}", "nothing to do"}, {"tasks: {'a b': {prompt: x}}", "not usable"}, {"tasks: {coordinator: {prompt: x}}", "reserved"},
		{"tasks:\n  a:\n    prompt: {{task}}", "quote"}, {"tasks: {a: {prompt: '{{task}}'}}", "give --task"}, {"tasks: {a: {argv: 'a | b'}}", "shell syntax"},
		{task("needs: a"), "a -> a"}, {task("retries: 6"), "0 to 5"}, {task("sandbox: maybe"), "true or false"}, {task("harness: cluade"), "claude"},
		{task("owns: ['../x']"), "inside the repository"}, {task("owns: ['[']"), "not a glob"}, {task("owns: *.go"), "quote"}, {task("for_each: []"), "is empty"},
		{task("select: first"), "add `candidates`"}, {task("candidates: 2, select: 'max:'"), "max:FIELD"}, {task("candidates: 33"), "1 to 32"},
		{task("skip_if_unchanged: true"), "give it `needs`"}, {task("gate: {options: [a]}"), "needs a question"}, {task("fallback: exec"), "agent CLIs"},
		{task("output_schema: absent.json"), "cannot be read"}, {task("output_schema: {type: 7}"), "schema"}, {task("argv: [a], harness: codex"), "both argv"},
		{task("allow_write: x"), "confine"}, {task("keep_env: X"), "clean_env"},
		{"workspace: shared\n" + task("candidates: 2"), "separate spaces"}, {task("for_each: [b]") + "\n  a.b: {prompt: x}", "duplicate"},

		{bomb, "alias bomb"}, {"a: &a {" + numbered("k%d: 1, ", 1000) + "}\nb: {<<: [" + strings.Repeat("*a, ", 500) + "], <<: [" + strings.Repeat("*a, ", 500) + "]}", "alias bomb"},
		{strings.Repeat("[", 100_000), "nested"}, {strings.Repeat("- ", 100_000), "nested"}, {"verify: [" + strings.Repeat("a,", 130_000) + "]", "too many values"},
		{"tasks:\n" + numbered("  t%d: {prompt: x}\n", 1001), "1,000 tasks"}, {"tasks:\n" + numbered("  t%d:\n", 50_000), "1,000 tasks"},
		{task("for_each: [" + numbered("%d, ", 1001) + "]"), "1,000 tasks"}, {task("candidates: 32, for_each: [" + numbered("%d, ", 1000) + "]"), "5,000 candidates"},
		{task("constraints: " + strings.Repeat("k", 500_000) + ", for_each: [" + numbered("%d, ", 1000) + "]"), "64 MiB"},
		{"tasks: {" + numbered("k%d,", 100_000) + "}", "2,000 keys"}, {task("owns: '" + strings.Repeat("{a,a}", 40) + "'"), "over 1 MiB"},
		{task("owns: '" + strings.Repeat("*{a,b}", 9) + "'"), "500 globs"}, {task("owns: '!'"), "not a glob"}, {task("owns: [a, !a/b]"), "* or !"},
		{"tasks:\n  a:\n    owns:\n      - a\n      - !a/b\n    prompt: x", "quote text that begins with !"},
		{"verify:\n  echo one\n  false", "joins these lines"}, {"setup: echo one\n  false", "joins these lines"}, {"verify:\n- echo one\n  false", "joins these lines"},
		{"tasks:\n  a:\n    prompt: Fix #12\n\tretries: 1", "tab"},
		{"objective:\u00a0x\n" + task(""), "plan:1: a no-break space"},
		{numbered("? k%d\n", 3000), "2,000 keys"}, {strings.Repeat("a\n---\n", 200), "one plan"}, {numbered("m%d: {"+numbered("k%d,", 1900)+"}\n", 10), "too many keys"},
		{strings.Repeat("k", 100_000) + ":\n" + strings.Repeat("- 1\n", 10_000), "too long"}, {`a: "` + strings.Repeat("x\t", 100_000) + `"`, "tabs"},
		{strings.Repeat("k", 100_000) + ": 1", "unknown key"},
	} {
		_, err := load(c[0])
		if said := fmt.Sprint(err); contracts.ExitCode(err) != contracts.ExitUsage || !regexp.MustCompile(`^plan:\d+`).MatchString(said) || !strings.Contains(said, c[1]) || len(said) > 1000 {
			t.Errorf("%.80q gives %.300q, want %q", c[0], said, c[1])
		}
	}
}

func readContract(t *testing.T, name string) []byte {
	text, err := os.ReadFile("../../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestTheSchemaTheManualAndTheParserAgreeOnTheKeys(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(readContract(t, "contracts/schemas/plan.schema.json"), &schema); err != nil {
		t.Fatal(err)
	}
	reference := string(readContract(t, "docs/reference.md"))
	for published, keys := range map[*jsonschema.Schema][]document.Key{
		&schema: SettingKeys(), schema.Defs["task"]: TaskKeys(), schema.Defs["candidate"]: document.KeysOf(newChecked("").candidateFields(&contracts.Request{})),
	} {
		var names []string
		for _, key := range keys {
			if names = append(names, key.Name); !strings.Contains(reference, "| `"+key.Name+"` ") {
				t.Errorf("docs/reference.md has no row for %s", key.Name)
			}
		}
		if slices.Sort(names); !slices.Equal(names, slices.Sorted(maps.Keys(published.Properties))) {
			t.Errorf("the parser reads %q, and the schema has %q", names, slices.Sorted(maps.Keys(published.Properties)))
		}
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	fits := func(text string) error {
		root, err := document.Parse("plan", "plan", text)
		var value any
		if err != nil || json.Unmarshal([]byte(root.JSON()), &value) != nil {
			t.Fatalf("%v in %s", err, text)
		}
		return resolved.Validate(value)
	}
	for _, blueprint := range Blueprints() {
		if err := fits(blueprint.Plan); err != nil {
			t.Errorf("%s: %v", blueprint.Name, err)
		}
	}
	// The guide's first example is a config.
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(readContract(t, "docs/guide.md")), -1)[1:] {
		_, err := Load(&contracts.FlowRequest{PlanText: example[1], Task: new("x")}, config.Stored(nil))
		if misfit := fits(example[1]); err != nil || misfit != nil {
			t.Errorf("an example in docs/guide.md: %v, %v", err, misfit)
		}
	}
	if fits("tasks: {a: {promt: x}}") == nil || fits("tasks: {a: {prompt: x, retries: 6}}") == nil {
		t.Error("the schema lets a bad plan through")
	}
}
