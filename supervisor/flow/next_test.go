package flow

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"delegate/contracts"
	"delegate/supervisor/flow/plan"
)

// simulation drives the state machine as a supervisor does, in a world that
// fails, crashes and interferes at random.
type simulation struct {
	*state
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
	m.apply(stored)
}

func (m *simulation) must(holds bool, format string, args ...any) {
	if !holds {
		m.t.Fatalf(format, args...)
	}
}

func (m *simulation) oneIn(n int, what string) bool {
	return rapid.IntRange(1, n).Draw(m.t, what) == n
}

// checkDispatch holds a dispatch against the rules, from the attempts and marks alone.
func (m *simulation) checkDispatch(e *contracts.FlowEntry) {
	t, d, all := m.named(e.Task), e.Dispatch, m.standings()
	live, tokens := 0, int64(0)
	for _, a := range m.attempts {
		if a.live() {
			live++
			m.must(a.task != t || a.Candidate != d.Candidate, "%s runs twice at once", t.Name)
		} else if a.task != m.final {
			tokens++
		}
	}
	m.must(live < m.meta.Plan.Concurrency && !m.cancelled, "a dispatch with %d live, cancelled %v", live, m.cancelled)
	if t == m.final {
		m.must(live == 0 && len(t.current()) == 0, "the checks start early, or again")
		return
	}
	m.must(t.mark == nil && d.Harness != "absent", "%s starts on %s, though it is %v", t.Name, d.Harness, t.mark)
	m.must(m.meta.Plan.Budget.Tokens == nil || tokens < *m.meta.Plan.Budget.Tokens, "%s starts over budget", t.Name)
	m.must(t.Gate == nil || len(t.gates) > 0 && t.gates[0].Resolution != nil && !t.gates[0].Rejected, "%s starts before its gate is answered", t.Name)
	for _, need := range t.needs {
		excused := t.FanIn == contracts.CollectAll && slices.Contains(d.Without, need.Name) && (dead(all[need.index]) || len(t.current()) > 0)
		m.must(need.completed() || excused, "%s starts before %s", t.Name, need.Name)
	}
	m.must(len(t.needs) == 0 || len(d.Without) < len(t.needs), "%s starts with nothing", t.Name)
	tries := 0
	for _, a := range t.current() {
		if a.Candidate != d.Candidate {
			continue
		}
		m.must(a.outcome.Status != contracts.Successful, "%s is repeated after a success", t.Name)
		if a.Harness == d.Harness {
			tries++
			m.must(contracts.Value(a.outcome.FailureKind) != contracts.FailAuth, "%s repeats a failed login", t.Name)
		}
	}
	m.must(tries <= t.Retries, "%s has too many retries", t.Name)
}

func (m *simulation) settle(a *attempt) {
	out := &contracts.Outcome{Status: contracts.Successful, Measured: !m.oneIn(12, "unmeasured"), Launched: true, Resumable: true}
	out.Tokens.Total = 1
	out.Paths = rapid.SampledFrom([][]string{{}, {a.task.Name}, {}, {"a"}, {"b"}}).Draw(m.t, "paths")
	switch {
	case a.stopped() && !m.oneIn(4, "ended first"):
		out.Status, out.Primary = contracts.Abandoned, contracts.ByRelayAborted
	case m.oneIn(20, "cancelled alone"):
		out.Status, out.Primary = contracts.Abandoned, contracts.ByRelayAborted
	case m.oneIn(4, "fails"):
		out.Status, out.Primary = contracts.Failed, contracts.ByExitCode
		out.FailureKind = new(rapid.SampledFrom([]contracts.FailureKind{contracts.FailOther, contracts.FailAuth, contracts.FailRateLimit}).Draw(m.t, "kind"))
	}
	m.commit(contracts.FlowEntry{Step: contracts.Settled, RunID: a.RunID, Outcome: out})
}

// crash replays the journal. Each dispatch whose CLI had not begun is void.
func (m *simulation) crash() {
	before := m.report()
	m.state = newState(m.meta)
	for _, e := range m.journal {
		m.apply(e)
	}
	m.must(reflect.DeepEqual(before.Tasks, m.report().Tasks), "the journal replays to another state")
	for _, a := range m.live() {
		if m.oneIn(2, "void") {
			m.commit(contracts.FlowEntry{Step: contracts.Voided, RunID: a.RunID})
		}
	}
}

func (m *simulation) meddle() {
	m.meddling--
	t := rapid.SampledFrom(m.tasks).Draw(m.t, "task")
	switch mark := m.standings()[t.index]; {
	case m.cancelled && m.oneIn(2, "resume"):
		m.commit(contracts.FlowEntry{Step: contracts.FlowResumed})
	case dead(mark) && mark.Reason != contracts.Dependency && m.overBudget() == "":
		m.commit(contracts.FlowEntry{Step: contracts.Reopened, Task: t.Name})
	case m.terminal == nil && !m.cancelled:
		m.commit(contracts.FlowEntry{Step: contracts.FlowCancelled})
	}
}

// answer resolves a gate, of which there must be one when nothing else can happen.
func (m *simulation) answer(reject bool) {
	report := m.report()
	m.must(report.State == contracts.Waiting && len(report.Gates) > 0, "the flow is stuck: %+v", m.standings())
	m.commit(contracts.FlowEntry{Step: contracts.GateResolved, Gate: &contracts.Gate{GateID: report.Gates[0].GateID, Resolution: new("x"), Rejected: reject}})
}

func (m *simulation) checkEnd() {
	all := m.standings()
	m.must(len(m.live()) == 0 && !slices.ContainsFunc(all, func(mark contracts.Mark) bool { return !ended(mark) }), "it ended with work under way")
	var absorbed func(t *task) bool
	absorbed = func(t *task) bool {
		return len(t.dependents) > 0 && !slices.ContainsFunc(t.dependents, func(d *task) bool {
			return d.completed() && d.FanIn != contracts.CollectAll || !d.completed() && !absorbed(d)
		})
	}
	good := !m.cancelled && (len(m.final.Verify) == 0 || m.final.latest() != nil && m.final.latest().outcome.Status == contracts.Successful)
	for _, t := range m.tasks {
		good = good && (t.completed() || absorbed(t))
		decided := contracts.Value(m.byRun[all[t.index].RunID])
		m.must(m.cancelled || t.completed() || !decided.stopped() || decided.outcome.Primary != contracts.ByRelayAborted, "%s failed for a cancel that was taken back", t.Name)
		won := m.winner(t)
		if won == nil {
			continue
		}
		m.must(m.terminal.Status != contracts.Successful || len(m.final.Verify) == 0 || slices.Index(m.attempts, won) < slices.Index(m.attempts, m.final.latest()), "the checks never saw %s", t.Name)
		for _, need := range t.needs {
			saw := need.completed() && !slices.Contains(won.Without, need.Name) && slices.Index(m.attempts, m.winner(need)) < slices.Index(m.attempts, won)
			m.must(saw || !need.completed() && slices.Contains(won.Without, need.Name), "%s never saw what %s came to", t.Name, need.Name)
		}
		m.must(won.outcome.Status == contracts.Successful && won.outcome.Measured, "%s completed on a bad attempt", t.Name)
		m.must(t.Owns == nil || len(won.outcome.Paths) == 0 || won.outcome.Paths[0] == "a", "%s completed out of bounds", t.Name)
		for _, other := range m.tasks[:t.index] {
			if rival := m.winner(other); rival != nil && len(won.outcome.Paths) > 0 && slices.Equal(won.outcome.Paths, rival.outcome.Paths) {
				ordered := slices.Contains(m.ancestors(t, won.Without), other) || slices.Contains(m.ancestors(other, rival.Without), t)
				m.must(ordered, "%s and %s both changed %s", t.Name, other.Name, won.outcome.Paths)
			}
		}
	}
	m.must(good == (m.terminal.Status == contracts.Successful), "it ended as %s: %s", m.terminal.Status, m.terminal.Detail)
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
		m := &simulation{state: newState(meta), t: t, meddling: rapid.IntRange(0, 6).Draw(t, "meddling")}
		scheduler := powers{schedules: true, installed: func(name string) bool { return name != "absent" }}
		for step := 0; m.terminal == nil || m.meddling > 0; step++ {
			m.must(step < 5000, "the flow does not end")
			p := scheduler
			if m.next(powers{}) != nil && m.oneIn(4, "a bystander steps") {
				p = powers{}
			}
			switch e, live := m.next(p), m.live(); {
			case m.terminal != nil:
				m.checkEnd()
				m.meddle()
			case step < 200 && m.oneIn(15, "crash"):
				m.crash()
			case m.meddling > 0 && m.oneIn(10, "meddle"):
				m.meddle()
			case len(live) > 0 && (e == nil || e.Step == contracts.Dispatched && m.oneIn(3, "ends early")):
				m.settle(rapid.SampledFrom(live).Draw(t, "ends"))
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
		ends[m.terminal.Status]++
	})
	if len(ends) < 3 {
		t.Errorf("the flows ended only as %v", ends)
	}
}

func TestCandidatesThatAreVoidedTogetherStartAgain(t *testing.T) {
	s := newState(&contracts.FlowMeta{Plan: mustLoad(t, "concurrency: 3\ntasks: {a: {argv: 'true', candidates: 3}}")})
	p := powers{schedules: true, installed: plan.Installed}
	for i := range 3 {
		e := s.next(p)
		e.Dispatch.RunID = fmt.Sprint(i)
		s.apply(*e)
	}
	for _, a := range s.live() {
		s.apply(contracts.FlowEntry{Step: contracts.Voided, RunID: a.RunID})
	}
	if e := s.next(p); e.Step != contracts.Dispatched {
		t.Errorf("after one crash the next step is %s: %+v", e.Step, e.Mark)
	}
}
