package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
)

// maxVoids ends a task whose supervisor dies again and again before its launch.
const maxVoids = 3

// cannotStart says why a candidate cannot be started in this round, or is empty.
func (t *Task) cannotStart(candidate int) string {
	if t.refused[candidate] == "" && t.voids[candidate] >= maxVoids {
		return "its supervisor died each time before the launch"
	}
	return t.refused[candidate]
}

// candidate returns the attempt that is due for a task's nth agent, or what its
// attempts came to, or neither while one is live. Only a race has a second agent.
func (s *State) candidate(t *Task, n int) (*contracts.Dispatch, *contracts.Decision) {
	var last *Attempt
	retries := 0
	for _, a := range t.Round() {
		if a.Candidate != n {
			continue
		}
		if last != nil && last.Fallback == a.Fallback {
			retries++
		}
		last = a
	}
	switch {
	case last != nil && last.Live():
		return nil, nil
	case t.cannotStart(n) != "":
		return nil, new(failed(contracts.StartRefused, t.cannotStart(n)))
	case last != nil && last.Result.Status == contracts.Successful && !s.mayClarify(last, retries):
		return nil, new(s.mergeGate(last))
	}
	var end contracts.Decision
	start := s.firstInstalled(t, n, 0)
	if last != nil {
		start = s.retry(last, retries)
		end = s.failure(last)
	} else if start == nil {
		missing := strings.Join(t.agents(n), " or ")
		end = blocked(contracts.CLIMissing, missing+" is not installed; `delegate doctor` says how to install it")
	}
	overBudget := s.OverBudget()
	switch {
	case start == nil && overBudget != "" && end.Reason == string(contracts.ByRelayAborted) && !last.Stopping:
		// The run's own supervisor stopped it.
		end.State, end.Reason = contracts.TaskBlocked, contracts.OverBudget
	case start == nil:
	case s.cancelled:
		end = failed(contracts.Cancelled, "the flow was cancelled")
	case overBudget != "":
		end = blocked(contracts.OverBudget, strings.TrimSuffix(overBudget+"; "+end.Detail, "; "))
	default:
		return start, nil
	}
	return nil, &end
}

// mayClarify reports whether a successful attempt is tried again, as a failed one
// would be, because its report was unclear or cut off.
func (s *State) mayClarify(a *Attempt, retries int) bool {
	unclear := contracts.Value(a.Result.Shortfall).Code == "no_clear_report"
	return unclear && retries < a.Task.Retries && s.Scheduled() && !a.Result.BrokeReadOnly
}

// agents names a candidate's own agent or CLI, and then its fallbacks. A command has none.
func (t *Task) agents(candidate int) []string {
	own := t.Agents[candidate-1]
	names := []string{cmp.Or(own.Name, own.Harness)}
	for _, name := range t.Fallback {
		if !adapters.Named(own.Harness).TakesCommand && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// firstInstalled returns a fresh attempt on the first usable of a candidate's CLIs, from an index on.
func (s *State) firstInstalled(t *Task, candidate, from int) *contracts.Dispatch {
	for i, name := range t.agents(candidate) {
		agent, harness := name, s.Meta.Plan.HarnessOf(name)
		if i == 0 {
			agent, harness = t.Agents[candidate-1].Name, t.Agents[candidate-1].Harness
		} else if s.Meta.Plan.Config == nil {
			agent = ""
		}
		if i >= from && s.canRun(t, harness) {
			return &contracts.Dispatch{Agent: agent, Harness: harness, Candidate: candidate, Fallback: i, RetryOf: t.lastRun(candidate)}
		}
	}
	return nil
}

// retry returns the attempt that follows a failed one, or nil.
func (s *State) retry(last *Attempt, retries int) *contracts.Dispatch {
	r := last.Result
	// Going on elsewhere would spend what a cap was set to save.
	if !s.Scheduled() || r.Primary == contracts.ByRelayAborted || r.BrokeReadOnly || r.SpendingCap {
		return nil
	}
	// An agent that says it cannot, and is pressed to try again, is the likelier to cheat.
	if r.Primary == contracts.BySelfReport {
		return nil
	}
	kind := contracts.Value(r.FailureKind)
	hopeless := kind == contracts.FailAuth || kind == contracts.FailQuota
	fallback := s.firstInstalled(last.Task, last.Candidate, last.Fallback+1)
	if fallback != nil && (hopeless || kind == contracts.FailRateLimit || r.Primary == contracts.BySpawnError) {
		return fallback
	}
	if hopeless || retries >= last.Task.Retries {
		return nil
	}
	// Work that could not be measured would block the task, so it is left behind.
	inPlace := r.Launched && (r.Measured || s.Shared())
	return &contracts.Dispatch{
		Agent: last.Agent, Harness: last.Harness, Candidate: last.Candidate, Fallback: last.Fallback, RetryOf: &last.RunID,
		InPlace: inPlace, Resumed: inPlace && r.Resumable && kind != contracts.FailContext,
	}
}

// lastRun returns the id of a candidate's last attempt, of any round.
func (t *Task) lastRun(candidate int) *string {
	for _, a := range slices.Backward(t.Attempts) {
		if a.Candidate == candidate {
			return &a.RunID
		}
	}
	return nil
}

// failure is what an unsuccessful attempt makes of its task.
func (s *State) failure(a *Attempt) contracts.Decision {
	if a.Result.Primary == contracts.ByOutputInvalid {
		return s.because(a, blocked(contracts.InvalidHandoff, a.Result.StatusReason))
	}
	return s.because(a, failed(string(a.Result.Primary), a.Result.StatusReason))
}

// verdict returns what a task comes to, or nil while that is still open.
func (s *State) verdict(t *Task) *contracts.Decision {
	var passes []*Attempt
	var failures []contracts.Decision
	for i := range t.Agents {
		_, end := s.candidate(t, i+1)
		if end != nil && end.State == contracts.TaskCompleted {
			passes = append(passes, s.byRun[end.RunID])
		} else if end != nil {
			failures = append(failures, *end)
		}
	}
	over := len(passes)+len(failures) == len(t.Agents)
	if !over {
		passes = slices.DeleteFunc(slices.Clone(passes), func(a *Attempt) bool { return t.Select != "first" || mustWait(a, passes) })
	}
	switch {
	case len(passes) > 0:
		return new(s.choose(t, passes))
	case !over:
		return nil
	case !t.Race:
		return &failures[0]
	}
	d := contracts.Decision{State: failures[0].State, Reason: failures[0].Reason}
	var why []string
	for i, each := range failures {
		why = append(why, fmt.Sprintf("%d: %s", i+1, plaintext.OneLine(each.Detail, 200)))
		if each.Reason != d.Reason {
			d.State = contracts.TaskFailed
		}
	}
	d.Detail = "no candidate passed. " + strings.Join(why, "; ")
	return &d
}

// choose picks the winner among the candidates that passed and did least harm to the tests.
// A tie goes to the one that ran more tests, then to the earlier. The winner alone is checked against the other tasks.
func (s *State) choose(t *Task, passes []*Attempt) contracts.Decision {
	kind, field, _ := strings.Cut(t.Select, ":")
	var best *Attempt
	bestCost := math.Inf(1)
	for _, a := range leastHarmful(passes) {
		value := gjson.GetBytes(a.Result.Output, field)
		cost := value.Num
		switch {
		case kind == "first":
			cost = float64(a.finished)
		case field == "":
			cost = size(a.Result)
		case value.Type != gjson.Number:
			continue
		case kind == "max":
			cost = -cost
		}
		if best == nil || cost < bestCost || cost == bestCost && ranMore(a, best) {
			best, bestCost = a, cost
		}
	}
	if best == nil {
		return blocked(contracts.InvalidHandoff, fmt.Sprintf("no candidate's output has the number %q, which select needs", field))
	}
	return s.againstOthers(best)
}
