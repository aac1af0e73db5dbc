package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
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
		if key == "" || key == "harness" || key == "agent" || o.NoDefault || o.Whole {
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
	if o.Syntax == options.Names {
		s.Type, s.Ref = "", "#/$defs/texts"
	}
	if o.ZeroIsOff {
		s.AnyOf, s.Ref = []*jsonschema.Schema{{Ref: s.Ref}, {Type: "number", Minimum: new(0.0)}}, ""
	}
	return s
}

// A config's options are spelled as a plan's, so its schema is made here too.
func TestSchemasMatchTheOptionsOfAConfig(t *testing.T) {
	var ofPlan jsonschema.Schema
	if err := json.Unmarshal(readContract(t, "contracts/schemas/plan.schema.json"), &ofPlan); err != nil {
		t.Fatal(err)
	}
	type properties = map[string]*jsonschema.Schema
	closed := func(p properties) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "object", Properties: p, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	}
	mapOf := func(description string, value *jsonschema.Schema) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "object", Description: description, AdditionalProperties: value}
	}
	layer := func(allowed func(*options.Option) bool) *jsonschema.Schema {
		p := properties{}
		for _, o := range options.All() {
			if allowed(o) {
				p[o.Name], p[cmp.Or(o.Key, o.Name)] = schemaOf(o, o.Help), schemaOf(o, o.Help)
			}
		}
		return closed(p)
	}
	agent := layer(config.InAgent)
	agent.Properties["env"] = mapOf("Variables for its runs. Their values are never stored.", &jsonschema.Schema{Ref: "#/$defs/text"})
	word := func(description string) *jsonschema.Schema {
		return &jsonschema.Schema{Ref: "#/$defs/text", Description: description}
	}
	cluster := closed(properties{
		"image": word("An image with delegate, git and the agents' CLIs."), "context": word("The context (default: kubectl's current one)."),
		"namespace": word("Where the Jobs go (default: the context's)."), "claim": word("The PersistentVolumeClaim on which work outlives its pod."),
		"secret": word("The Secret whose keys become the pod's variables."), "cpu": word("Cores for each pod, such as 2 or 500m."),
		"memory":   word("Memory for each pod, such as 4Gi."),
		"keep":     {Ref: "#/$defs/time", Description: "How long a pod with no claim waits for its result to be fetched (default 72h)."},
		"template": closed(properties{"metadata": {Type: "object"}, "spec": {Type: "object"}}),
	})
	cluster.Properties["template"].Description = "A patch of the pod, under metadata and spec, with its numbers in decimal."
	cluster.Required = []string{"image"}
	host := closed(properties{
		"ssh": word("A destination, as ssh takes it."), "kubernetes": cluster,
		"limit":        {Type: "integer", Description: "The most attempts of a flow there at once.", Minimum: new(1.0), Maximum: new(float64(config.MaxLimit))},
		"send_ignored": {Ref: "#/$defs/switch", Description: "Send the ignored files that .worktreeinclude names."},
	})
	host.OneOf = []*jsonschema.Schema{{Required: []string{"ssh"}}, {Required: []string{"kubernetes"}}}
	schema := closed(properties{
		"hosts":   mapOf("Hosts by name, for --on.", host),
		"$schema": {Type: "string"}, "version": {Type: "integer", Minimum: new(1.0), Maximum: new(1.0)},
		"defaults": layer(config.InDefaults), "agents": mapOf("Agents by name, for --agent.", agent),
		"notify": {Type: "string", Description: "A shell command that is told when a flow's work is ready, needs a person or has failed."},
		"limits": mapOf("The most runs at once, by agent or CLI.",
			&jsonschema.Schema{Type: "integer", Minimum: new(1.0), Maximum: new(float64(config.MaxLimit))}),
	})
	schema.Schema, schema.Title, schema.Defs = ofPlan.Schema, "delegate config", properties{}
	for _, name := range []string{"switch", "text", "texts", "time"} {
		schema.Defs[name] = ofPlan.Defs[name]
	}
	publish(t, "contracts/schemas/config.schema.json", schema)

	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(readContract(t, "docs/guide.md"))[1]
	for text, fits := range map[string]bool{string(example): true, "agents: {a: {shade: x}}": false} {
		var value any
		root, _ := document.Parse("config", "config", text)
		if err := errors.Join(json.Unmarshal([]byte(root.JSON()), &value), resolved.Validate(value)); (err == nil) != fits {
			t.Errorf("%s gives %v", text, err)
		}
	}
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
	publish(t, path, &schema)
}

func publish(t *testing.T, path string, schema *jsonschema.Schema) {
	want, err := json.MarshalIndent(schema, "", "  ")
	want = append(want, '\n')
	if err == nil && *update {
		err = os.WriteFile("../../../"+path, want, 0o600)
	} else if !bytes.Equal(want, readContract(t, path)) {
		t.Error(path, "is out of date; run make schemas")
	}
	if err != nil {
		t.Fatal(err)
	}
}
