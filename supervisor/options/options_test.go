package options

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
)

// request reads flags written as name=value.
func request(t *testing.T, flags string) (r contracts.Request) {
	t.Helper()
	for _, flag := range strings.Fields(flags) {
		name, value, _ := strings.Cut(flag, "=")
		at := slices.IndexFunc(All(), func(o *Option) bool { return o.Name == name })
		if err := All()[at].Set(&r, value); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// sample gives an option a sound value that is not its default.
func sample(o *Option) string {
	if o.Name == "shell" {
		return "shell=bash"
	}
	return o.Name + "=" + map[Kind]string{Text: "x", List: "x", Switch: "true", Time: "0.007", JSON: "{}"}[o.Kind]
}

// stored returns the meta.json of a run, as a resume reads it.
func stored(t *testing.T, parent *contracts.Meta, flags string) *contracts.Meta {
	t.Helper()
	settings, err := Resolve(parent, request(t, flags))
	if err != nil {
		t.Fatal(err)
	}
	var read contracts.Meta
	if err := json.Unmarshal([]byte(encode(t, contracts.Meta{Format: contracts.RunFormat, Settings: settings})), &read); err != nil {
		t.Fatal(err)
	}
	return &read
}

func encode[T contracts.Meta | contracts.Request](t *testing.T, v T) string {
	t.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryFieldOfARequestHasOneRow(t *testing.T) {
	var names []string
	for _, o := range All() {
		names = append(names, o.Name)
		if r := request(t, sample(o)); !o.Active(&r) || o.Help == "" {
			t.Errorf("%s has no help, or a type that Set does not know", o.Name)
		}
		if o.Default != "" && (o.Set(&contracts.Request{}, o.Default) != nil || !strings.Contains(o.Help, "default "+o.Default)) {
			t.Errorf("the default of %s does not parse, or is not in its help", o.Name)
		}
	}
	fields := contracts.Keys[contracts.Request]()
	slices.Sort(names)
	slices.Sort(fields)
	if !slices.Equal(names, fields) {
		t.Errorf("the rows are %q, and the fields %q", names, fields)
	}
}

func TestEveryOptionThatAPlanCanStoreHasAKey(t *testing.T) {
	for _, o := range All() {
		storable := slices.Contains(contracts.Keys[contracts.Layer](), o.Name)
		elsewhere := slices.Contains([]string{"agent", "harness", "task", "argv", "on"}, o.Name)
		if want := storable && o.Name != "queue" && o.Name != "instructions" || elsewhere; (o.PlanKey() != "") != want {
			t.Errorf("%s has the plan key %q", o.Name, o.PlanKey())
		}
		if o.PlanKey() != "" && !o.NoDefault && o.ConfigKey() != o.PlanKey() {
			t.Errorf("%s is spelled %q in a config file", o.Name, o.ConfigKey())
		}
	}
}

func TestTheLastLayerToGiveAnOptionWins(t *testing.T) {
	for _, c := range [][]string{
		{"timeout=1 effort=low", "timeout=2", "", "timeout=2 effort=low"},
		{"confine=true", "confine=false", "confine=false"},
		{"constraint=a", "constraint=b constraint=c", "constraint=b constraint=c"},
		{"harness=claude model=opus harness_arg=-x effort=low", "harness=codex", "harness=codex effort=low"},
		{"harness=claude model=opus", "harness=codex model=gpt", "harness=claude", "harness=claude model=opus"},
		{"model=opus", "harness=codex", "harness=codex model=opus"},
	} {
		var layers []contracts.Request
		for _, flags := range c[:len(c)-1] {
			layers = append(layers, request(t, flags))
		}
		if got, want := encode(t, Merge(layers...)), encode(t, request(t, c[len(c)-1])); got != want {
			t.Errorf("%q gives %s", c, got)
		}
	}
}

func TestDefaults(t *testing.T) {
	m := stored(t, nil, "")
	if m.Permission != contracts.Bypass || m.TimeoutMS != 1800_000 || m.VerifyTimeoutMS != 600_000 || m.NoOutputAfterMS != 60_000 {
		t.Errorf("got %+v", m.Settings)
	}
	if m.Verify == nil || m.HarnessArgs == nil {
		t.Error("a list is stored as null")
	}
	// The Node driver stored few times.
	if old := stored(t, &contracts.Meta{}, ""); !reflect.DeepEqual(old.Settings, m.Settings) {
		t.Errorf("a resume of its run has %+v", old.Settings)
	}
}

func TestAResumeInheritsWhatTheTableSays(t *testing.T) {
	plain := stored(t, nil, "").Settings
	for _, o := range All() {
		parent := stored(t, nil, sample(o))
		want := plain
		if o.Inherited {
			want = parent.Settings
		}
		if o.Inherited && reflect.DeepEqual(want, plain) {
			t.Errorf("%s is not stored", o.Name)
		}
		if got := stored(t, parent, "").Settings; !reflect.DeepEqual(got, want) {
			t.Errorf("a resume after %s has %+v", o.Name, got)
		}
	}
}

func TestAResumeCanTurnOffWhatItWouldInherit(t *testing.T) {
	parent := stored(t, nil, "model=m sandbox=true idle_timeout=5 no_output_after=0 verify=true output_schema={}")
	req := request(t, "model= bypass=true idle_timeout=0 no_verify=true output_schema=")
	if err := FoldOpposites(&req); err != nil {
		t.Fatal(err)
	}
	s, err := Resolve(parent, req)
	if err != nil || s.Model != nil || s.Permission != contracts.Bypass || s.IdleTimeoutMS+s.NoOutputAfterMS != 0 {
		t.Errorf("got %+v, %v", s, err)
	}
	if len(s.Verify)+len(s.OutputSchema) != 0 {
		t.Errorf("it keeps %q and %s", s.Verify, s.OutputSchema)
	}
}

func TestFlagsAddToATaskAndKeepItsProtections(t *testing.T) {
	task := request(t, "harness=exec argv=a timeout=1 verify=a constraint=a confine=true raw=true")
	for flags, want := range map[string]string{
		"timeout=2 verify=b argv=b confine=false": "harness=exec argv=b timeout=2 verify=a verify=b constraint=a confine=true raw=true",
		"resume=id verify=b":                      "harness=exec argv=a resume=id verify=a verify=b confine=true",
	} {
		if got := encode(t, OverTask(task, request(t, flags))); got != encode(t, request(t, want)) {
			t.Errorf("%s gives %s", flags, got)
		}
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for flags, cause := range map[string]string{
		"timeout=0": "--timeout is 0", "model=-x": "not a flag", "constraint=\xff": "not UTF-8", "keep_env=A=secret": `(near "A")`,
		"verify=": "--verify is empty", "setup=" + strings.Repeat("x", 70_000): "64 KiB", "output_schema={": "schema", "on=-x": "starts with -",
	} {
		_, err := Resolve(nil, request(t, flags))
		if !contracts.Is[contracts.BadInput](err) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q gives %v", flags, err)
		}
	}
	if CheckPortable(request(t, "argv=\xff")) == nil || CheckPortable(request(t, "task=\xff")) != nil {
		t.Error("only a task may travel with bytes that are not UTF-8")
	}
}

func TestAReadOnlyCallerGetsOnlyWhatIsListed(t *testing.T) {
	allowed := strings.Fields(`harness task task_file cwd resume model effort deliverable constraint sandbox raw timeout startup_timeout
		idle_timeout no_output_after clean_env keep_env output_schema queue confine space space_name base verify_timeout verify_overlap
		agent instructions shell`)
	for _, o := range All() {
		req, err := ForceReadOnly(nil, request(t, sample(o)))
		if (err == nil) != slices.Contains(allowed, o.Name) || err == nil && !req.ReadOnly() {
			t.Errorf("%s gives %v", o.Name, err)
		}
	}
	for _, flags := range []string{"harness=exec", "sandbox=false"} {
		if _, err := ForceReadOnly(nil, request(t, flags)); err == nil {
			t.Errorf("%s is allowed", flags)
		}
	}
}

func TestAReadOnlyCallerInheritsNoMore(t *testing.T) {
	for _, name := range []string{"verify", "harness_arg", "allow_write"} {
		if _, err := ForceReadOnly(stored(t, nil, name+"=x"), contracts.Request{}); !strings.Contains(fmt.Sprint(err), name) {
			t.Errorf("a parent with %s gives %v", name, err)
		}
	}
	if _, err := ForceReadOnly(&contracts.Meta{FlowID: new("flow")}, contracts.Request{}); err == nil {
		t.Error("an attempt at a flow's task may be resumed")
	}
	parent := stored(t, nil, "allow_commit=true keep_background=true")
	req, err := ForceReadOnly(parent, contracts.Request{})
	if s, _ := Resolve(parent, req); err != nil || s.AllowCommit || s.KeepBackground || s.Permission != contracts.Sandbox {
		t.Errorf("got %+v, %v", s, err)
	}
}
