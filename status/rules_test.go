package status

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"delegate/contracts"
)

// story is one way for a run to go, told without the package's own terms.
type story struct {
	harness, stop, launch, exit, stream, block, typed, git, checks string
	cancelled, allowCommit                                         bool
}

// want is the table of contracts/status.md, written from the story alone.
func (s story) want() string {
	judged := s.stop != "lingered"
	switch {
	case s.cancelled:
		return "abandoned relay_aborted"
	case s.stop == "timeout":
		return "abandoned timeout"
	case s.stop == "startup_timeout":
		return "abandoned startup_timeout"
	case s.stop == "idle_timeout":
		return "abandoned idle_timeout"
	case s.stop == "provider_wait":
		return "abandoned provider_wait"
	case s.stop == "output_overflow":
		return "failed output_overflow"
	case strings.HasPrefix(s.launch, "died"):
		return "abandoned supervisor_lost"
	case s.launch == "setup failed":
		return "failed setup_failed"
	case s.launch == "spawn failed":
		return "failed spawn_error"
	case judged && s.exit == "signal":
		return "failed signal"
	case judged && s.exit == "1":
		return "failed exit_code"
	case s.stream == "unreadable":
		return "failed parse_error"
	case s.harness != "exec" && s.stream == "cut":
		return "abandoned telemetry_incomplete"
	case s.stream == "failed":
		return "failed harness_telemetry"
	case s.stream == "abandoned":
		return "abandoned harness_telemetry"
	case s.block == "failed":
		return "failed self_report"
	case s.block == "abandoned":
		return "abandoned self_report"
	case s.typed == "no":
		return "failed self_report"
	case s.typed == "invalid":
		return "failed output_invalid"
	case !s.allowCommit && strings.Contains(s.git, "head"):
		return "failed head_moved"
	case !s.allowCommit && strings.Contains(s.git, "index"):
		return "failed index_moved"
	case s.git == "merging":
		return "failed merge_open"
	// Checks are owed only by a run that nothing above has decided.
	case strings.Contains(s.checks, "unfinished"):
		return "abandoned supervisor_lost"
	case s.checks == "failed":
		return "failed verify_failed"
	case s.harness == "exec":
		return "successful exit_code"
	}
	return "successful harness_telemetry"
}

// facts journals the story as a supervisor, and after its death a collector, would.
func (s story) facts() *Facts {
	meta := &contracts.Meta{Format: contracts.RunFormat, Harness: s.harness, Task: "a task"}
	meta.AllowCommit = s.allowCommit
	if s.typed != "" {
		meta.OutputSchema = json.RawMessage(`{}`)
	}
	if s.checks != "" {
		meta.Verify = []string{"first", "second"}
	}
	f := Fold(meta, nil)
	add := func(happened bool, e contracts.Entry) {
		if happened {
			f.Add(e)
		}
	}
	add(s.stop != "", contracts.Entry{Step: contracts.StopRequested, Primary: contracts.Primary(s.stop), Detail: "stopped"})
	add(s.cancelled, contracts.Entry{Step: contracts.StopRequested, Primary: contracts.ByRelayAborted, Detail: "cancelled"})
	add(s.launch == "setup failed", contracts.Entry{Step: contracts.SetupFailed, Detail: "no space"})
	add(s.launch == "spawn failed", contracts.Entry{Step: contracts.SpawnFailed, Detail: "no program"})
	if !s.launched() {
		return f
	}
	add(true, contracts.Entry{Step: contracts.GitBaseline, Baseline: &contracts.Baseline{Root: "/repo"}})
	add(true, contracts.Entry{Step: contracts.ChildStarted})
	exit := contracts.Exit{Signal: "SIGSEGV"}
	if s.exit != "signal" {
		exit = contracts.Exit{Code: new(int(s.exit[0] - '0'))}
	}
	add(s.launch != "died before the exit", contracts.Entry{Step: contracts.ChildExited, Exit: &exit})
	add(true, contracts.Entry{Step: contracts.OutputRead, Output: s.output()})
	changes := contracts.Changes{}
	if s.git != "unknown" {
		changes = contracts.Changes{HeadChanged: new(strings.Contains(s.git, "head")), IndexChanged: new(strings.Contains(s.git, "index")), Complete: true}
	}
	if s.git == "merging" {
		changes.OpenMerge = "an unfinished merge"
	}
	add(true, contracts.Entry{Step: contracts.GitAfter, Changes: &changes, Late: s.launch != "seen through"})
	first := contracts.Check{Command: "first"}
	if strings.HasPrefix(s.checks, "failed") {
		first.Failure = new("exited 1")
	}
	add(s.checks != "", contracts.Entry{Step: contracts.Checked, Check: &first})
	add(s.checks == "passed" || s.checks == "failed", contracts.Entry{Step: contracts.Checked, Index: 1, Check: &contracts.Check{Command: "second"}})
	return f
}

func (s story) launched() bool {
	return s.launch == "seen through" || strings.HasPrefix(s.launch, "died before")
}

func (s story) output() *contracts.Output {
	out := &contracts.Output{}
	switch s.stream {
	case "unreadable":
		out.Unreadable = "input/output error"
	case "cut":
		out.Telemetry.Events = 3
	case "successful", "failed", "abandoned":
		out.Telemetry = contracts.Telemetry{Events: 3, Outcome: contracts.Status(s.stream)}
	}
	if s.block != "" {
		out.Report = &contracts.SelfReport{Status: contracts.Status(strings.TrimPrefix(s.block, "garbled"))}
	}
	switch s.typed {
	case "yes":
		out.Typed = json.RawMessage(`{"passed":true}`)
	case "no":
		out.Typed = json.RawMessage(`{"passed":false}`)
	case "invalid":
		out.TypedError = "not JSON"
	}
	return out
}

// cross calls visit with each story whose fields take one of the given values.
func cross(s *story, visit func(), axes ...axis) {
	if len(axes) == 0 {
		for _, s.allowCommit = range []bool{false, true} {
			visit()
		}
		return
	}
	for _, *axes[0].field = range axes[0].values {
		cross(s, visit, axes[1:]...)
	}
}

type axis struct {
	field  *string
	values []string
}

func TestEveryCombinationOfFacts(t *testing.T) {
	// The stops are journalled once and laid over each story, which keeps this to seconds.
	stops := map[story]*Facts{}
	for _, stop := range []string{"", "lingered", "timeout", "startup_timeout", "idle_timeout", "provider_wait", "output_overflow"} {
		for _, s := range []story{{stop: stop}, {stop: stop, cancelled: true}} {
			stops[s] = s.facts()
		}
	}
	var s story
	decided := map[contracts.Primary]bool{}
	check := func() {
		whole, f := s, s.facts()
		for stop, stopped := range stops {
			whole.stop, whole.cancelled, f.Stop, f.Cancel = stop.stop, stop.cancelled, stopped.Stop, stopped.Cancel
			got := Decide(f)
			decided[got.Primary] = true
			if string(got.Status)+" "+string(got.Primary) != whole.want() || (got.Reason == "") != (got.Status == contracts.Successful) {
				t.Fatalf("%+v\ngot %+v, want %s", whole, got, whole.want())
			}
		}
	}
	// A CLI that never ran has no exit, stream or tree.
	cross(&s, check, axis{&s.harness, []string{"claude", "exec"}}, axis{&s.launch, []string{"died early", "setup failed", "spawn failed"}},
		axis{&s.typed, []string{"", "invalid"}}, axis{&s.checks, []string{"", "unfinished"}})
	for harness, streams := range map[string][]string{
		"claude": {"successful", "failed", "abandoned", "cut", "unreadable"}, "exec": {"cut", "unreadable"},
	} {
		s.harness = harness
		cross(&s, check,
			axis{&s.launch, []string{"seen through", "died before the exit", "died before the snapshot"}},
			axis{&s.exit, []string{"0", "1", "signal"}},
			axis{&s.stream, streams},
			axis{&s.block, []string{"", "garbled", "successful", "failed", "abandoned"}},
			axis{&s.typed, []string{"", "yes", "no", "invalid"}},
			axis{&s.git, []string{"still", "unknown", "head", "index", "head and index", "merging"}},
			axis{&s.checks, []string{"", "passed", "failed", "unfinished", "failed, then unfinished"}})
	}
	for _, ending := range proofEndings() {
		decided[Decide(ending.facts).Primary] = true
	}
	steered := story{cancelled: true}.facts()
	steered.Add(contracts.Entry{Step: contracts.Steered, RunID: "the next"})
	decided[Decide(steered).Primary] = true
	if len(decided) != len(rules) {
		t.Errorf("only %d of %d rules ever decided: %v", len(decided), len(rules), decided)
	}
}

func TestEvidenceListsWhatLostToo(t *testing.T) {
	s := story{harness: "claude", stop: "timeout", launch: "seen through", exit: "1", stream: "failed", block: "successful", typed: "invalid", git: "head and index", checks: "unfinished"}
	got := strings.Join(evidence(s.facts()), "\n")
	for _, want := range []string{
		"timeout: stopped", "exit_code: 1", "harness telemetry: failed", "self_report: successful", "output: invalid (not JSON)",
		"HEAD moved", "what is staged changed", "`first` passed", "check 2 of 2 was not run",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestARepeatedEntryIsNotTheNextCheck(t *testing.T) {
	f := story{harness: "claude", launch: "seen through", exit: "0", stream: "successful", checks: "unfinished"}.facts()
	f.Add(contracts.Entry{Step: contracts.Checked, Check: &contracts.Check{Command: "first"}})
	if got := Decide(f); got.Primary != contracts.BySupervisorLost {
		t.Errorf("got %+v", got)
	}
}

func TestReadOnlyIsConfirmedOnlyByAFullMeasurement(t *testing.T) {
	for _, c := range []struct{ launch, git, want string }{
		{"seen through", "still", "false"},
		{"seen through", "index", "true"},
		{"seen through", "unknown", "null"},
		{"died before the snapshot", "still", "null"},
		{"died before the snapshot", "head", "true"},
	} {
		f := story{harness: "claude", launch: c.launch, exit: "0", stream: "successful", block: "successful", git: c.git, allowCommit: true}.facts()
		f.Meta.Permission = contracts.Sandbox
		r := Result(f, "/runs/id", contracts.Now(), filepath.Clean)
		if got, _ := json.Marshal(r.ReadOnlyViolation); string(got) != c.want || (Accept(&r) == nil) != (c.want == "false") {
			t.Errorf("%+v: violation %s, shortfall %v", c, got, Accept(&r))
		}
	}
	unmeasured := contracts.Result{Status: contracts.Successful, PermissionRequested: contracts.Sandbox, Checkout: new("/repo")}
	if Accept(&unmeasured) == nil {
		t.Error("accepted a read-only run in a repository that git could not open")
	}
}

func TestChecksInASpacePassOnlyOnceThePatchHasWhatTheySaw(t *testing.T) {
	f := story{harness: "claude", launch: "seen through", exit: "0", stream: "successful", checks: "passed"}.facts()
	f.Add(contracts.Entry{Step: contracts.ChecksBegun})
	for i := range 2 {
		f.Add(contracts.Entry{Step: contracts.Checked, Index: i, Check: &contracts.Check{}})
	}
	if got := Decide(f); got.Primary != contracts.BySupervisorLost {
		t.Errorf("before their end: got %+v", got)
	}
	if f.Add(contracts.Entry{Step: contracts.ChecksEnded}); Decide(f).Status != contracts.Successful {
		t.Errorf("after their end: got %+v", Decide(f))
	}
}
