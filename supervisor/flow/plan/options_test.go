package plan

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
	"delegate/supervisor/options/document"
)

var update = flag.Bool("update", false, "write the options into plan.schema.json")

// attempt returns the request for the first attempt at a plan's first task, by way of meta.json.
func attempt(t *testing.T, text, harness string) gjson.Result {
	t.Helper()
	var plan contracts.Plan
	stored, _ := json.Marshal(mustLoad(t, text))
	if err := json.Unmarshal(stored, &plan); err != nil {
		t.Fatal(err)
	}
	req, _ := json.Marshal(Request(&plan, &plan.Tasks[0], &contracts.Dispatch{Harness: harness, Candidate: 1}, contracts.Request{}))
	return gjson.ParseBytes(req)
}

func TestEveryOptionReachesARunFromATaskAndFromThePlan(t *testing.T) {
	samples := map[options.Kind]string{
		options.Text: `"high"`, options.Switch: "true", options.Time: "7", options.List: `["/x"]`, options.JSON: `{"type":"object"}`,
	}
	needs := map[string]string{"keep_env": "clean_env: true, ", "allow_write": "confine: true, "}
	for _, o := range options.All() {
		key, value := o.PlanKey(), samples[o.Kind]
		if key == "" {
			_, err := load("tasks: {a: {prompt: x, " + o.Name + ": " + value + "}}")
			if !strings.Contains(fmt.Sprint(err), o.NotInPlan) {
				t.Errorf("%s gives %v", o.Name, err)
			}
		}
		if key == "" || key == "harness" || key == "agent" || o.NoDefault {
			continue
		}
		// Only a task that has a check is proved.
		task := "prompt: x"
		if key == "prove" {
			task += ", verify: x"
		}
		keys := needs[key] + key + ": " + value
		if got := attempt(t, "tasks: {a: {"+task+", "+keys+"}}", "claude").Get(o.Name).Raw; got != value {
			t.Errorf("%s on a task gives %s", key, got)
		}
		if got := attempt(t, "tasks: {a: {"+task+", "+needs[key]+o.Name+": "+value+"}}", "claude").Get(o.Name).Raw; got != value {
			t.Errorf("%s on a task gives %s", o.Name, got)
		}
		// The plan's checks are for the merged result.
		if key == "verify" {
			value = ""
		}
		if got := attempt(t, "{"+keys+", tasks: {a: {"+task+"}}}", "claude").Get(o.Name).Raw; got != value {
			t.Errorf("%s on the plan gives %s", key, got)
		}
	}
}

func TestATaskOverridesThePlanAndTakesOnlyWhatItCanUse(t *testing.T) {
	const plan = "{harness: claude, model: opus, harness_args: -x, effort: high, sandbox: yes, allow_write: /x, idle_timeout: 5, " +
		"constraints: a, setup: a, output_schema: {type: object}, tasks: {a: {%s}}}"
	for _, c := range [][4]string{
		{"prompt: x, sandbox: no, idle_timeout: 0", "claude", "[sandbox,idle_timeout,allow_write]", `[false,0]`},
		{"prompt: x, constraints: b, setup: b", "claude", "[constraint,setup,model]", `[["b"],"b","opus"]`},
		{"prompt: x, harness: codex", "codex", "[model,harness_arg,effort]", `["high"]`},
		{"prompt: x, fallback: codex", "codex", "[harness,model,harness_arg,effort]", `["codex","high"]`},
		{"prompt: x, model: own, candidates: [{model: best}]", "claude", "[model]", `["best"]`},
		{"argv: make", "exec", "[argv,model,harness_arg,effort,output_schema]", `[["make"]]`},
	} {
		if got := attempt(t, fmt.Sprintf(plan, c[0]), c[1]).Get(c[2]).Raw; got != c[3] {
			t.Errorf("with %s, %s is %s", c[0], c[2], got)
		}
	}
}

func TestAReadOnlyCallerMayUseOnlySomeKeys(t *testing.T) {
	for keys, allowed := range map[string]bool{
		"raw: true": true, "allow_commit: false": true, "allow_commit: true": false, "keep_background: true": false, "setup: x": false,
		"teardown: x": false, "verify: x": false, "host: x": false, "harness_args: x": false, "allow_write: x": false,
	} {
		for _, text := range []string{"{sandbox: true, %s, tasks: {a: {prompt: x}}}", "tasks: {a: {prompt: x, sandbox: true, %s}}"} {
			err := CheckReadOnly(contracts.FlowRequest{PlanText: fmt.Sprintf(text, keys), Harness: []string{"claude"}}, config.Stored(nil))
			if (err == nil) != allowed || err != nil && !strings.Contains(err.Error(), options.ReadOnlyRule) {
				t.Errorf("%s gives %v", fmt.Sprintf(text, keys), err)
			}
		}
	}
}

func TestAFlowOfTheFirstFormatTakesOnlyItsOwnOptions(t *testing.T) {
	meta := &contracts.FlowMeta{Format: contracts.FirstFlowFormat, Plan: mustLoad(t, "tasks: {a: {prompt: x}}")}
	if _, err := ReadAdded(meta, nil, "b", Values{"prompt": {"x"}, "idle_timeout": {"5"}}, nil); err != nil {
		t.Error(err)
	}
	_, err := ReadAdded(meta, nil, "b", Values{"prompt": {"x"}, "startup_timeout": {"5"}}, nil)
	if !strings.Contains(fmt.Sprint(err), "earlier release") {
		t.Errorf("got %v", err)
	}
}

func schemaOf(o *options.Option, usage string) *jsonschema.Schema {
	s := &jsonschema.Schema{Description: strings.ReplaceAll(strings.TrimSuffix(usage, " (repeatable)"), "`", "")}
	switch o.Kind {
	case options.Text:
		s.Type = "string"
	case options.JSON:
		s.Types = []string{"object", "string"}
	case options.Switch:
		s.Ref = "#/$defs/switch"
	case options.List:
		s.Ref = "#/$defs/texts"
	case options.Time:
		s.Ref = "#/$defs/time"
	}
	if o.ZeroIsOff {
		s.AnyOf, s.Ref = []*jsonschema.Schema{{Ref: s.Ref}, {Type: "number", Minimum: new(0.0)}}, ""
	}
	return s
}

// The schema's other keys are written by hand.
func TestSchemasMatchTheOptions(t *testing.T) {
	const path = "contracts/schemas/plan.schema.json"
	published := readContract(t, path)
	var schema jsonschema.Schema
	if err := json.Unmarshal(published, &schema); err != nil {
		t.Fatal(err)
	}
	candidate := document.KeysOf(newChecked("").candidateFields(&contracts.Request{}))
	for part, keys := range map[*jsonschema.Schema][]document.Key{&schema: SettingKeys(), schema.Defs["task"]: TaskKeys(), schema.Defs["candidate"]: candidate} {
		for _, o := range options.All() {
			if at := slices.IndexFunc(keys, func(k document.Key) bool { return k.Name == o.PlanKey() }); at >= 0 {
				part.Properties[o.PlanKey()] = schemaOf(o, keys[at].Usage)
			}
		}
	}
	want, err := json.MarshalIndent(&schema, "", "  ")
	want = append(want, '\n')
	if err == nil && *update {
		err = os.WriteFile("../../../"+path, want, 0o600)
	} else if !bytes.Equal(want, published) {
		t.Error(path, "is out of date; run make schemas")
	}
	if err != nil {
		t.Fatal(err)
	}
}
