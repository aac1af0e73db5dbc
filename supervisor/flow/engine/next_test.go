package engine

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"delegate/contracts"
	"delegate/supervisor/flow/engine/fold"
)

// simulation drives the state machine as a supervisor does, in a world that
// fails, crashes and interferes at random.
type simulation struct {
	*State
	t       *rapid.T
	journal []contracts.FlowEntry
	// meddling is how often someone may still cancel, resume or retry.
	meddling int
}

func drawPlan(t *rapid.T) contracts.Plan {
	plan := contracts.Plan{Workspace: contracts.Isolated, Concurrency: rapid.IntRange(1, 4).Draw(t, "concurrency")}
	sometimes := func(what string) bool { return rapid.IntRange(0, 4).Draw(t, what) == 4 }
	if sometimes("budget") {
		plan.Budget.Tokens = new(rapid.Int64Range(1, 12).Draw(t, "tokens"))
	}
	if sometimes("verify") {
		plan.Verify = []string{"check"}
	}
	for i := range rapid.IntRange(1, 9).Draw(t, "tasks") {
		task := contracts.Task{Name: fmt.Sprint("t", i), FanIn: contracts.FailFast, Retries: rapid.IntRange(0, 2).Draw(t, "retries")}
		for j := range i {
			if rapid.IntRange(0, 2).Draw(t, "needs") == 2 {
				task.Needs = append(task.Needs, fmt.Sprint("t", j))
			}
		}
		task.Race, task.SkipIfUnchanged = sometimes("race"), len(task.Needs) > 0 && sometimes("skip")
		for n := 0; n == 0 || task.Race && n < 3; n++ {
			task.Agents = append(task.Agents, contracts.Agent{Harness: rapid.SampledFrom([]string{"claude", "claude", "codex", "codex", "absent"}).Draw(t, "cli"), Prompt: "x"})
		}
		for _, add := range []func(){
			func() { task.FanIn = contracts.CollectAll }, func() { task.Select = "first" }, func() { task.OnAllFailed = "gate" },
			func() { task.Gate = &contracts.Question{Question: "?"} }, func() { task.Owns = []string{"a"} }, func() { task.Fallback = []string{"codex"} },
		} {
			if sometimes("key") {
				add()
			}
		}
		plan.Tasks = append(plan.Tasks, task)
	}
	plan.Tasks = rapid.Permutation(plan.Tasks).Draw(t, "order")
	return plan
}

// commit goes through JSON, as a real entry does.
func (m *simulation) commit(e contracts.FlowEntry) {
	line, err := json.Marshal(e)
	var stored contracts.FlowEntry
	if err != nil || json.Unmarshal(line, &stored) != nil {
		m.t.Fatalf("%s cannot be stored: %v", line, err)
	}
	m.t.Logf("%s", line)
	m.journal = append(m.journal, stored)
	m.Apply(stored)
}

func (m *simulation) must(holds bool, format string, args ...any) {
	if !holds {
		m.t.Fatalf(format, args...)
	}
}

func (m *simulation) oneIn(n int, what string) bool {
	return rapid.IntRange(1, n).Draw(m.t, what) == n
}

// checkDispatch holds a dispatch against the rules, from the attempts and decisions alone.
func (m *simulation) checkDispatch(e *contracts.FlowEntry) {
	t, d, all := m.TaskOf(e), e.Dispatch, m.TaskStates()
	live, tokens := 0, int64(0)
	for _, a := range m.Attempts {
		if a.Live() {
			live++
			m.must(a.Task != t || a.Candidate != d.Candidate, "%s runs twice at once", t.Name)
		} else if a.Task != m.Final {
			tokens++
		}
	}
	m.must(live < m.Meta.Plan.Concurrency && !m.Cancelled(), "a dispatch with %d live, cancelled %v", live, m.Cancelled())
	if t == m.Final {
		m.must(live == 0 && len(t.Round()) == 0, "the checks start early, or again")
		return
	}
	m.must(t.Decision == nil && d.Harness != "absent", "%s starts on %s, though it is %v", t.Name, d.Harness, t.Decision)
	m.must(m.Meta.Plan.Budget.Tokens == nil || tokens < *m.Meta.Plan.Budget.Tokens, "%s starts over budget", t.Name)
	m.must(t.Gate == nil || len(t.Gates) > 0 && t.Gates[0].Resolution != nil && !t.Gates[0].Rejected, "%s starts before its gate is answered", t.Name)
	for _, need := range t.Needed {
		excused := t.FanIn == contracts.CollectAll && slices.Contains(d.Without, need.Name) && (fold.Stuck(all[need.Index]) || len(t.Round()) > 0)
		m.must(need.Completed() || excused, "%s starts before %s", t.Name, need.Name)
	}
	m.must(len(t.Needed) == 0 || len(d.Without) < len(t.Needed), "%s starts with nothing", t.Name)
	tries := 0
	for _, a := range t.Round() {
		if a.Candidate != d.Candidate {
			continue
		}
		lostConflict := len(t.Counted(0, contracts.ForOwners)) > 0
		m.must(a.Result.Status != contracts.Successful || lostConflict, "%s is repeated after a success", t.Name)
		if a.Harness == d.Harness && !lostConflict {
			tries++
			m.must(contracts.Value(a.Result.FailureKind) != contracts.FailAuth, "%s repeats a failed login", t.Name)
		}
	}
	m.must(tries <= t.Retries, "%s has too many retries", t.Name)
}

func (m *simulation) finish(a *fold.Attempt) {
	out := &contracts.AttemptResult{Status: contracts.Successful, Measured: !m.oneIn(12, "unmeasured"), Launched: true, Resumable: true}
	out.Tokens.Total = 1
	out.Paths = rapid.SampledFrom([][]string{{}, {a.Task.Name}, {}, {"a"}, {"b"}}).Draw(m.t, "paths")
	switch {
	case a.Stopping && !m.oneIn(4, "ended first"):
		out.Status, out.Primary = contracts.Abandoned, contracts.ByRelayAborted
	case m.oneIn(20, "cancelled alone"):
		out.Status, out.Primary = contracts.Abandoned, contracts.ByRelayAborted
	case m.oneIn(4, "fails"):
		out.Status, out.Primary = contracts.Failed, contracts.ByExitCode
		out.FailureKind = new(rapid.SampledFrom([]contracts.FailureKind{contracts.FailOther, contracts.FailAuth, contracts.FailRateLimit}).Draw(m.t, "kind"))
	}
	m.commit(contracts.FlowEntry{Step: contracts.Recorded, RunID: a.RunID, Result: out})
}

// crash replays the journal. Each dispatch whose CLI had not begun is void.
func (m *simulation) crash() {
	before := m.Report(Observation{Supervised: true}, time.Time{})
	m.State = New(m.Meta)
	for _, e := range m.journal {
		m.Apply(e)
	}
	m.must(reflect.DeepEqual(before.Tasks, m.Report(Observation{Supervised: true}, time.Time{}).Tasks), "the journal replays to another state")
	for _, a := range m.Live() {
		if m.oneIn(2, "void") {
			m.commit(contracts.FlowEntry{Step: contracts.Voided, RunID: a.RunID})
		}
	}
}

func (m *simulation) meddle() {
	m.meddling--
	t := rapid.SampledFrom(m.Tasks).Draw(m.t, "task")
	switch state := m.TaskStates()[t.Index]; {
	case m.Cancelled() && m.oneIn(2, "resume"):
		m.commit(contracts.FlowEntry{Step: contracts.FlowResumed})
	case fold.Stuck(state) && state.Reason != contracts.Dependency && m.OverBudget() == "":
		m.commit(contracts.FlowEntry{Step: contracts.Reopened, Task: t.Name})
	case m.End == nil && !m.Cancelled():
		m.commit(contracts.FlowEntry{Step: contracts.FlowCancelled})
	}
}

// answer resolves a gate, of which there must be one when nothing else can happen.
func (m *simulation) answer(reject bool) {
	report := m.Report(Observation{Supervised: true}, time.Time{})
	m.must(report.State == contracts.Waiting && len(report.Gates) > 0, "the flow is stuck: %+v", m.TaskStates())
	m.commit(contracts.FlowEntry{Step: contracts.GateResolved, Gate: &contracts.Gate{GateID: report.Gates[0].GateID, Resolution: new("x"), Rejected: reject}})
}

func (m *simulation) checkEnd() {
	all := m.TaskStates()
	m.must(len(m.Live()) == 0 && !slices.ContainsFunc(all, fold.Unfinished), "it ended with work under way")
	var absorbed func(t *fold.Task) bool
	absorbed = func(t *fold.Task) bool {
		return len(t.Dependents) > 0 && !slices.ContainsFunc(t.Dependents, func(d *fold.Task) bool {
			return d.Completed() && d.FanIn != contracts.CollectAll || !d.Completed() && !absorbed(d)
		})
	}
	good := !m.Cancelled() && (len(m.Final.Verify) == 0 || m.Final.Latest() != nil && m.Final.Latest().Result.Status == contracts.Successful)
	for _, t := range m.Tasks {
		good = good && (t.Completed() || absorbed(t))
		decided := contracts.Value(m.Attempt(all[t.Index].RunID))
		m.must(m.Cancelled() || t.Completed() || !decided.Stopping || decided.Result.Primary != contracts.ByRelayAborted, "%s failed for a cancel that was taken back", t.Name)
		won := m.Winner(t)
		if won == nil {
			continue
		}
		m.must(m.End.Status != contracts.Successful || len(m.Final.Verify) == 0 || slices.Index(m.Attempts, won) < slices.Index(m.Attempts, m.Final.Latest()), "the checks never saw %s", t.Name)
		for _, need := range t.Needed {
			saw := need.Completed() && !slices.Contains(won.Without, need.Name) && slices.Index(m.Attempts, m.Winner(need)) < slices.Index(m.Attempts, won)
			m.must(saw || !need.Completed() && slices.Contains(won.Without, need.Name), "%s never saw what %s came to", t.Name, need.Name)
		}
		m.must(won.Result.Status == contracts.Successful && won.Result.Measured, "%s completed on a bad attempt", t.Name)
		m.must(t.Owns == nil || len(won.Result.Paths) == 0 || won.Result.Paths[0] == "a", "%s completed out of bounds", t.Name)
		for _, other := range m.Tasks[:t.Index] {
			if rival := m.Winner(other); rival != nil && len(won.Result.Paths) > 0 && slices.Equal(won.Result.Paths, rival.Result.Paths) {
				ordered := slices.Contains(m.Ancestors(t, won.Without), other) || slices.Contains(m.Ancestors(other, rival.Without), t)
				m.must(ordered, "%s and %s both changed %s", t.Name, other.Name, won.Result.Paths)
			}
		}
	}
	m.must(good == (m.End.Status == contracts.Successful), "it ended as %s: %s", m.End.Status, m.End.Detail)
}

func seed(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestEveryFlowKeepsTheRulesAndEnds(t *testing.T) {
	seed(t)
	ends := map[contracts.Status]int{}
	rapid.Check(t, func(t *rapid.T) {
		meta := &contracts.FlowMeta{FlowID: "flow-20260131120000-a1b2c3", Checkout: "/repo", Plan: drawPlan(t)}
		m := &simulation{State: New(meta), t: t, meddling: rapid.IntRange(0, 6).Draw(t, "meddling")}
		scheduler := &Scheduler{Installed: func(name string) bool { return name != "absent" }}
		for step := 0; m.End == nil || m.meddling > 0; step++ {
			m.must(step < 5000, "the flow does not end")
			m.Scheduler = nil
			if Next(m.State, time.Time{}).Entry == nil || !m.oneIn(4, "a bystander steps") {
				m.Scheduler = scheduler
			}
			switch e, live := Next(m.State, time.Time{}).Entry, m.Live(); {
			case m.End != nil:
				m.checkEnd()
				m.meddle()
			case step < 200 && m.oneIn(15, "crash"):
				m.crash()
			case m.meddling > 0 && m.oneIn(10, "meddle"):
				m.meddle()
			case len(live) > 0 && (e == nil || e.Step == contracts.Dispatched && m.oneIn(3, "ends early")):
				m.finish(rapid.SampledFrom(live).Draw(t, "ends"))
			case e == nil:
				m.answer(step > 200 || m.oneIn(4, "reject"))
			case e.Step == contracts.Dispatched:
				m.checkDispatch(e)
				e.Dispatch.RunID = fmt.Sprint("run", step)
				m.commit(*e)
			default:
				m.commit(*e)
			}
		}
		m.checkEnd()
		ends[m.End.Status]++
	})
	if len(ends) < 3 {
		t.Errorf("the flows ended only as %v", ends)
	}
}
