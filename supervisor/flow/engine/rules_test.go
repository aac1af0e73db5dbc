package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"delegate/contracts"
)

var noon = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)

func scheduled(tasks ...contracts.Task) *State {
	for i := range tasks {
		if tasks[i].Agents == nil {
			tasks[i].Agents = []contracts.Agent{{Harness: "claude", Prompt: "x"}}
		}
	}
	s := New(&contracts.FlowMeta{FlowID: "flow-20260131120000-a1b2c3", Checkout: "/repo", Plan: contracts.Plan{Concurrency: 3, Tasks: tasks}})
	s.Scheduler = &Scheduler{Installed: func(string) bool { return true }}
	return s
}

// advance takes every step that is due. Runs are named run0, run1 and so on.
func advance(s *State) {
	for e := Next(s, noon).Entry; e != nil; e = Next(s, noon).Entry {
		if e.Step == contracts.Dispatched {
			e.Dispatch.RunID = fmt.Sprint("run", len(s.Attempts))
		}
		s.Apply(*e)
	}
}

func record(s *State, runID string, r contracts.AttemptResult) {
	s.Apply(contracts.FlowEntry{Step: contracts.Recorded, RunID: runID, Result: &r})
	advance(s)
}

func changed(paths ...string) contracts.AttemptResult {
	return contracts.AttemptResult{Status: contracts.Successful, Launched: true, Measured: true, Paths: paths}
}

func TestCandidatesThatAreVoidedTogetherStartAgain(t *testing.T) {
	s := scheduled(contracts.Task{Name: "a", Race: true, Agents: slices.Repeat([]contracts.Agent{{Harness: "claude"}}, 3)})
	advance(s)
	for _, a := range s.Live() {
		s.Apply(contracts.FlowEntry{Step: contracts.Voided, RunID: a.RunID})
	}
	if e := Next(s, noon).Entry; e.Step != contracts.Dispatched {
		t.Errorf("after one crash the next step is %s: %+v", e.Step, e.Decision)
	}
}

func TestAFailedStepIsHeldBackUntilItsTime(t *testing.T) {
	s := scheduled(contracts.Task{Name: "a"})
	if step := Next(s, noon); step.Entry == nil || !step.WakeAt.IsZero() {
		t.Fatalf("with nothing wrong: %+v", step)
	}
	for _, c := range []struct {
		after, pause    time.Duration
		shortage, retry bool
	}{
		{0, 100 * time.Millisecond, false, true},
		{time.Second, 350 * time.Millisecond, false, true},
		{2 * time.Second, 600 * time.Millisecond, false, false},
		{time.Hour, 10 * time.Second, true, true},
		{time.Hour + time.Minute, 10 * time.Second, true, false},
	} {
		now := noon.Add(c.after)
		retry := s.StepFailed(now, c.shortage)
		step := Next(s, now)
		if retry != c.retry || step.Entry != nil || step.WakeAt.Sub(now) != c.pause || Next(s, step.WakeAt).Entry == nil {
			t.Errorf("%+v: retry is %v, and the step %+v", c, retry, step)
		}
	}
	s.ForgetFailures()
	if step := Next(s, noon); step.Entry == nil || !step.WakeAt.IsZero() {
		t.Errorf("with the failures forgotten: %+v", step)
	}
}

func TestAFailedJobRestsWhileTheOthersGoOn(t *testing.T) {
	s := scheduled(contracts.Task{Name: "a"})
	advance(s)
	s.Apply(contracts.FlowEntry{Step: contracts.FlowCancelled})
	advance(s)
	await, cancel := Job{RunID: "run0"}, Job{RunID: "run0", Cancel: true}
	s.JobFailed(await, noon)
	resting := Next(s, noon)
	if !slices.Equal(resting.Jobs, []Job{cancel}) || resting.WakeAt != noon.Add(jobPause) {
		t.Errorf("after the failure: %+v", resting)
	}
	if step := Next(s, resting.WakeAt); !slices.Equal(step.Jobs, []Job{await, cancel}) || !step.WakeAt.IsZero() {
		t.Errorf("after the pause: %+v", step)
	}
	s.StepFailed(noon.Add(jobPause-time.Millisecond), true)
	if step := Next(s, noon); !step.WakeAt.After(resting.WakeAt) {
		t.Errorf("it wakes at %v, when no step may be taken", step.WakeAt)
	}
}

func TestTheMergeGate(t *testing.T) {
	unmeasured, hedged := changed(), changed("b")
	unmeasured.Measured = false
	hedged.Shortfall = &contracts.Shortfall{Code: "x", Reason: "it hedged"}
	for _, c := range []struct {
		task   contracts.Task
		result contracts.AttemptResult
		reason string
	}{
		{contracts.Task{Owns: []string{"api"}}, changed("api/x"), ""},
		{contracts.Task{Owns: []string{"api"}}, changed("docs/x"), contracts.OwnershipViolation},
		{contracts.Task{Layer: contracts.Layer{Sandbox: new(true)}}, changed("b"), contracts.OwnershipViolation},
		{contracts.Task{}, changed("first"), contracts.OwnershipConflict},
		{contracts.Task{}, changed("first/below"), contracts.OwnershipConflict},
		{contracts.Task{Needs: []string{"a"}}, changed("first"), ""},
		{contracts.Task{}, unmeasured, contracts.Unmeasured},
		{contracts.Task{}, hedged, contracts.NotAccepted},
	} {
		c.task.Name = "b"
		s := scheduled(contracts.Task{Name: "a"}, c.task)
		advance(s)
		record(s, "run0", changed("first"))
		record(s, "run1", c.result)
		passes := c.reason == ""
		got := s.TaskStates().Of(s.Task("b"))
		if got.Reason != c.reason || (s.Rejection("run1") == "") != passes || (s.End.Status == contracts.Successful) != passes {
			t.Errorf("%v with %+v came to %+v, and the flow to %s", c.result.Paths, c.task, got, s.End.Status)
		}
	}
}

func TestABudgetCountsLiveRunsAndLetsThemFinish(t *testing.T) {
	s := scheduled(contracts.Task{Name: "a"}, contracts.Task{Name: "b", Needs: []string{"a"}})
	s.Meta.Plan.Budget.USD = new(0.3)
	advance(s)
	s.Attempt("run0").Streamed.USD = 0.3
	if s.OverBudget() == "" || Next(s, noon).Entry != nil {
		t.Errorf("over budget is %q, and the next step %+v", s.OverBudget(), Next(s, noon).Entry)
	}
	paid := changed()
	paid.CostUSD = new(0.3)
	record(s, "run0", paid)
	r := s.Report(Observation{}, noon)
	if contracts.Value(r.Tasks[1].Reason) != contracts.OverBudget || contracts.Value(r.CostUSD) != 0.3 || len(s.Attempts) != 1 {
		t.Errorf("after the budget was spent: %+v", r)
	}
}

func TestAFlowsStateAndWhatItWaitsFor(t *testing.T) {
	running := scheduled(contracts.Task{Name: "a"})
	gated := scheduled(contracts.Task{Name: "a", Gate: &contracts.Question{Question: "go?"}})
	done := scheduled()
	open := New(&contracts.FlowMeta{ByHand: true})
	for _, s := range []*State{running, gated, done, open} {
		advance(s)
	}
	alive := Observation{Supervised: true}
	asked := Observation{Supervised: true, Questions: []contracts.Message{{From: "a", Body: "which?"}}}
	cutOff := Observation{Supervised: true, Unreachable: map[string]string{"a": "no route"}}
	for _, c := range []struct {
		flow   *State
		seen   Observation
		state  contracts.State
		exit   int
		atRest bool
	}{
		{running, alive, contracts.Running, 3, false},
		{running, asked, contracts.Running, 4, true},
		{running, cutOff, contracts.Running, 6, false},
		{running, Observation{}, contracts.Lost, 6, true},
		{gated, alive, contracts.Waiting, 4, true},
		{open, Observation{}, contracts.Open, 3, false},
		{done, Observation{}, contracts.Done, 0, true},
	} {
		got := c.flow.Condition(c.seen)
		if got.State != c.state || contracts.ExitCode(got.Err) != c.exit || got.AtRest() != c.atRest || c.flow.Report(c.seen, noon).State != c.state {
			t.Errorf("want %s with exit %d, got %+v", c.state, c.exit, got)
		}
	}
}

func TestOnlyTheTaskThatFailedCanBeRetried(t *testing.T) {
	s := scheduled(contracts.Task{Name: "a"}, contracts.Task{Name: "b", Needs: []string{"a"}})
	advance(s)
	record(s, "run0", contracts.AttemptResult{Status: contracts.Failed, Primary: contracts.ByExitCode})
	if _, err := s.Retry("b"); !contracts.Is[contracts.BadInput](err) || !strings.Contains(s.HowToGoOn(), "retry "+s.Meta.FlowID+" a`") {
		t.Errorf("retrying b gives %v, and the remedy is %s", err, s.HowToGoOn())
	}
	e, err := s.Retry("a")
	if err != nil {
		t.Fatal(err)
	}
	s.Apply(*e)
	advance(s)
	if s.End != nil || s.Previous(&s.Attempt("run1").Dispatch) != s.Attempt("run0") {
		t.Errorf("the retry left %+v", s.TaskStates())
	}
}
