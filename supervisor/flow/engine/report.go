package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine/fold"
)

// Observation is what a flow's state depends on beyond its journal.
type Observation struct {
	// Supervised is true if the flow's supervisor is alive, or being started.
	Supervised bool
	// Questions are the workers' that await a reply.
	Questions []contracts.Message
	// Unreachable says, by task, why its attempt's host does not answer.
	Unreachable map[string]string
	// Queued says, by run, why an attempt waits for its pod.
	Queued map[string]string
}

// whyQueued is empty unless there are runs, and all of them are queued.
func (seen Observation) whyQueued(runs []string) string {
	if len(runs) == 0 || slices.ContainsFunc(runs, func(id string) bool { return seen.Queued[id] == "" }) {
		return ""
	}
	return seen.Queued[runs[0]]
}

// ReportItems describes each item. One whose attempts all wait for their pods is queued, with the cause as its step.
func (s *State) ReportItems(seen Observation, all fold.TaskStates, now time.Time) []contracts.ItemReport {
	items := []contracts.ItemReport{}
	for _, it := range s.Items {
		r := s.ReportItem(it, all, now)
		if why := seen.whyQueued(r.LiveRuns); why != "" {
			r.State, r.Step = contracts.ItemQueued, why
		}
		items = append(items, r)
	}
	return items
}

// Condition is where a flow is as a whole.
type Condition struct {
	State contracts.State
	// Why is set when the flow waits for a person.
	Why string
	// Err stands in for the result of a flow that has not ended. Its type says what it waits for.
	Err error
}

// AtRest reports whether waiting is of no use: the flow has ended, is lost, or needs an answer.
func (c Condition) AtRest() bool {
	return c.State == contracts.Done || c.State == contracts.Lost || contracts.Is[contracts.NeedsAnswer](c.Err)
}

// Condition is the one place that decides a flow's state.
func (s *State) Condition(seen Observation) Condition {
	id := s.Meta.FlowID
	if s.End != nil {
		return Condition{State: contracts.Done}
	}
	if s.Scheduled() && !s.Cancelled() && !seen.Supervised {
		why := "its supervisor is gone; any runs go on, and `delegate flow resume " + id + "` finishes it"
		return Condition{contracts.Lost, why, contracts.OutOfReach(id + " is lost: " + why)}
	}
	all := s.TaskStates()
	gates := s.openGates(all)
	onlyGatesRemain := len(gates) > 0 && len(s.Live()) == 0 && !slices.ContainsFunc(all, fold.Active)
	c := Condition{State: contracts.Running, Err: contracts.Pending(id + " is still running; `delegate wait " + id + "` waits for it")}
	if !s.Scheduled() && !s.Closed && !s.Cancelled() {
		c = Condition{State: contracts.Open, Err: contracts.Pending(id + " is still open; `delegate flow close " + id + "` ends it")}
	} else if onlyGatesRemain {
		c.State = contracts.Waiting
	}
	unreachable := slices.IndexFunc(s.Tasks, func(t *fold.Task) bool { return seen.Unreachable[t.Name] != "" })
	switch {
	case len(seen.Questions) > 0:
		q := seen.Questions[0]
		c.Why = fmt.Sprintf("%s asks: %s; answer with `delegate reply %s --body TEXT`", q.From, question(q.Body, q.Options), q.ID)
		c.Err = contracts.NeedsAnswer(c.Why)
	case onlyGatesRemain:
		g := gates[0]
		c.Why = fmt.Sprintf("%s waits at a gate: %s; answer with `delegate gate resolve %s --resolution TEXT`",
			g.Task, question(g.Question.Question, g.Options), g.GateID)
		c.Err = contracts.NeedsAnswer(c.Why)
	case unreachable >= 0:
		name := s.Tasks[unreachable].Name
		c.Err = contracts.Errorf[contracts.OutOfReach]("%s waits for its task %s: %s", id, name, seen.Unreachable[name])
	}
	return c
}

func question(text string, options []string) string {
	if len(options) == 0 {
		return plaintext.OneLine(text, 500)
	}
	return plaintext.OneLine(text, 500) + " [" + plaintext.OneLine(List(options, ""), 300) + "]"
}

// openGates returns the gates that hold a task up.
func (s *State) openGates(all fold.TaskStates) []contracts.Gate {
	gates := []contracts.Gate{}
	for _, t := range s.Tasks {
		for _, g := range t.Gates {
			if g.Open() && fold.AtGate(all.Of(t)) {
				gates = append(gates, g.Gate)
			}
		}
	}
	return gates
}

// Report returns the flow's JSON.
func (s *State) Report(seen Observation, now time.Time) *contracts.Flow {
	m := s.Meta
	all := s.TaskStates()
	condition := s.Condition(seen)
	r := &contracts.Flow{
		Schema: contracts.FlowSchema, FlowID: &m.FlowID, State: condition.State, Why: condition.Why, Objective: m.Plan.Objective,
		Paths: s.Paths(), LeftInTree: s.leftInTree(), Dropped: append([]string{}, s.Dropped...), Applied: s.Applied,
		Tokens: s.Spent.Tokens, KnownCostUSD: s.Spent.USD, Tasks: []contracts.TaskReport{}, Verify: []contracts.Check{},
		Gates: s.openGates(all), Questions: append([]contracts.Message{}, seen.Questions...),
		Workspace: m.Plan.Workspace, Cwd: m.Cwd, Checkout: contracts.OrNull(m.Checkout), Repos: m.Repos, StartedAt: m.StartedAt,
		Warnings: append([]string{}, contracts.Value(s.End).Warnings...),
	}
	r.Tokens.Fidelity = cmp.Or(r.Tokens.Fidelity, contracts.Unavailable)
	if s.Spent.Runs > 0 && s.Spent.WithCost == s.Spent.Runs {
		r.CostUSD = new(s.Spent.USD)
	}
	for _, t := range s.Tasks {
		task := s.ReportTask(t, all)
		if o := s.heldUp(t, all, now); o != nil && s.End == nil {
			task.WaitingUntil, task.Detail = o.Until, new(describeWait(o))
		}
		if !task.WaitingUntil.IsZero() && (r.WaitingUntil.IsZero() || task.WaitingUntil.Before(r.WaitingUntil.Time)) {
			r.WaitingUntil = task.WaitingUntil
			r.Why = cmp.Or(condition.Why, *task.Detail)
		}
		var live []string
		for _, a := range t.Attempts {
			if a.Live() {
				live = append(live, a.RunID)
			}
		}
		task.Detail = cmp.Or(task.Detail, contracts.OrNull(cmp.Or(seen.Unreachable[t.Name], seen.whyQueued(live))))
		r.Tasks = append(r.Tasks, task)
	}
	r.Items = s.ReportItems(seen, all, now)
	if checks := s.Final.Latest(); checks != nil {
		r.VerifyRunID = &checks.RunID
		r.Verify = append(r.Verify, contracts.Value(checks.Result).Verify...)
		r.Proof = contracts.Value(checks.Result).Proof
	}
	if s.End != nil {
		now = s.End.T.Time
		r.Status, r.StatusReason = &s.End.Status, s.End.Detail
		r.EndedAt = s.End.T
		r.Paths, r.Changes = s.End.Paths, s.End.Changes
	}
	r.ElapsedS = math.Round(max(0, now.Sub(m.StartedAt.Time).Seconds())*10) / 10
	return r
}

// Paths returns what the completed tasks changed. Outside git it is nil.
func (s *State) Paths() (paths []string) {
	if s.Meta.Checkout != "" {
		paths = []string{}
	}
	for _, t := range s.Tasks {
		if won := s.Winner(t); won != nil {
			paths = append(paths, won.Result.Paths...)
		}
	}
	return fold.Distinct(paths)
}

// leftInTree returns the paths that were changed in a shared workspace, and not as
// the work of a completed task. An attempt's paths cover its task's earlier ones.
func (s *State) leftInTree() []string {
	paths := []string{}
	for _, a := range s.MergedWork() {
		if !s.Won(a) {
			paths = append(paths, a.Result.Paths...)
		}
	}
	return fold.Distinct(paths)
}

// ReportTask returns one task's part of the flow's JSON.
func (s *State) ReportTask(t *fold.Task, all fold.TaskStates) contracts.TaskReport {
	d := all.Of(t)
	r := contracts.TaskReport{
		Name: t.Name, State: d.State, Reason: contracts.OrNull(d.Reason), Detail: contracts.OrNull(d.Detail), Skipped: d.Skipped,
		Needs: append([]string{}, t.Needs...), Attempts: []contracts.Attempt{}, Agents: t.Agents,
	}
	for _, agent := range t.Agents {
		r.Harnesses = append(r.Harnesses, agent.Harness)
	}
	for _, a := range t.Attempts {
		r.Attempts = append(r.Attempts, contracts.Attempt{Dispatch: a.Dispatch, AttemptResult: a.Result, Won: a == s.Winner(t)})
	}
	if d.Skipped {
		r.Paths = []string{}
	} else if len(t.Attempts) > 0 {
		shown := cmp.Or(s.Attempt(d.RunID), t.Attempts[len(t.Attempts)-1])
		result := contracts.Value(shown.Result)
		r.RunID, r.Paths, r.Output = &shown.RunID, result.Paths, result.Output
	}
	return r
}
