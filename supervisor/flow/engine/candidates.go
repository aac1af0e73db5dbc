package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine/fold"
)

// maxVoids ends a task whose supervisor dies again and again before its launch.
const maxVoids = 3

// cannotStart says why a candidate cannot be started in this round, or is empty.
func cannotStart(t *fold.Task, candidate int) string {
	if t.Refused[candidate] == "" && t.Voids[candidate] >= maxVoids {
		return "its supervisor died each time before the launch"
	}
	return t.Refused[candidate]
}

// move is what is due for a candidate. At most one field is set, and none while its attempt is live.
type move struct {
	again *contracts.Again
	start *contracts.Dispatch
	waits *contracts.Outage
	// end is what its attempts came to.
	end *contracts.Decision
}

// candidate returns what is due for a task's nth agent.
func (s *State) candidate(t *fold.Task, n int, now time.Time) (m move) {
	var last *fold.Attempt
	for _, a := range t.Round() {
		if a.Candidate == n {
			last = a
		}
	}
	due := t.Since(last, n)
	var end contracts.Decision
	switch {
	case last != nil && last.Live():
		return m
	case cannotStart(t, n) != "":
		return move{end: new(fold.Failed(contracts.StartRefused, cannotStart(t, n)))}
	case last == nil && s.firstInstalled(t, n, 0) < 0:
		missing := strings.Join(agents(t, n), " or ")
		return move{end: new(fold.Blocked(contracts.CLIMissing, missing+" is not installed; `delegate doctor` says how to install it"))}
	case last == nil || len(due) > 0 && !s.hasNewOutage(last, due, now):
		m = s.start(t, n, last, due, now)
	case last.Result.Status == contracts.Successful && !s.mayClarify(last):
		return move{end: new(s.mergeGate(last))}
	default:
		m.again, end = s.retry(last, now), s.failure(last)
	}
	overBudget := s.OverBudget()
	switch {
	case m == move{} && overBudget != "" && end.Reason == string(contracts.ByRelayAborted) && !last.Stopping:
		// The run's own supervisor stopped it.
		end.State, end.Reason = contracts.TaskBlocked, contracts.OverBudget
	case m == move{}:
	case s.Cancelled():
		end = fold.Failed(contracts.Cancelled, "the flow was cancelled")
	case overBudget != "" && contracts.Value(m.start).Cause != contracts.ForEdit:
		end = fold.Blocked(contracts.OverBudget, strings.TrimSuffix(overBudget+"; "+end.Detail, "; "))
	default:
		return m
	}
	return move{end: &end}
}

// start returns a candidate's next attempt, or what keeps that from starting.
func (s *State) start(t *fold.Task, n int, last *fold.Attempt, due []*fold.Again, now time.Time) move {
	preferred := s.firstInstalled(t, n, 0)
	if last != nil {
		preferred = last.Fallback
	}
	for _, g := range due {
		preferred = max(preferred, g.Fallback)
	}
	// Checking a person's edits calls on no agent.
	if len(due) > 0 && !slices.ContainsFunc(due, func(g *fold.Again) bool { return g.Cause != contracts.ForEdit }) {
		return move{start: s.following(t, n, preferred, last, due)}
	}
	agent, outage := s.available(t, n, preferred, now)
	if outage == nil && len(s.Outages) > 0 && t.ItemOf() != nil && !t.ItemOf().Began {
		outage = s.wouldWait(t.ItemOf(), now)
	}
	until := s.deadline(t)
	switch {
	case s.TimeUp && !until.IsZero():
		return move{end: new(s.paused(contracts.PastUntil, "nothing new starts after "+until.UTC().Format(time.RFC3339)))}
	case outage == nil:
		return move{start: s.following(t, n, agent, last, due)}
	case outage.Until.IsZero():
		return move{end: new(s.paused(outage.Reason, outage.Detail))}
	case !until.IsZero() && outage.Until.After(until):
		return move{end: new(s.paused(outage.Reason, outage.Detail+", and the wait would pass `until`"))}
	}
	return move{waits: outage}
}

// mayClarify reports whether a successful attempt is tried again, as a failed one
// would be, because its report was unclear or cut off.
func (s *State) mayClarify(a *fold.Attempt) bool {
	unclear := contracts.Value(a.Result.Shortfall).Code == "no_clear_report"
	return unclear && s.mayRepeat(a.Task, a.Candidate, contracts.ForFailure) && s.Scheduled() && !a.Result.BrokeReadOnly
}

// agents names a candidate's own agent or CLI, and then its fallbacks. A command has none.
func agents(t *fold.Task, candidate int) []string {
	own := t.Agents[candidate-1]
	names := []string{cmp.Or(own.Name, own.Harness)}
	for _, name := range t.Fallback {
		if !adapters.Named(own.Harness).TakesCommand && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// firstInstalled returns the place of the first usable of a candidate's agents, from one on, or -1.
func (s *State) firstInstalled(t *fold.Task, candidate, from int) int {
	for i := range agents(t, candidate) {
		if i >= from && s.canRun(t, s.fresh(t, candidate, i).Harness) {
			return i
		}
	}
	return -1
}

// fresh returns an attempt from nothing, on the nth of a candidate's agents.
func (s *State) fresh(t *fold.Task, candidate, agent int) *contracts.Dispatch {
	own := t.Agents[candidate-1]
	d := &contracts.Dispatch{Agent: own.Name, Harness: own.Harness, Candidate: candidate, Fallback: agent, RetryOf: t.LastRun(candidate)}
	if agent > 0 {
		d.Agent = s.roster(t, candidate)[agent]
		d.Harness = s.Meta.Plan.HarnessOf(d.Agent)
	}
	if agent > 0 && s.Meta.Plan.Config == nil {
		d.Agent = ""
	}
	return d
}

// failure is what an unsuccessful attempt makes of its task.
func (s *State) failure(a *fold.Attempt) contracts.Decision {
	r := a.Result
	d := fold.Failed(string(r.Primary), r.StatusReason)
	same := s.sameFailure(a)
	switch {
	case r.Primary == contracts.ByOutputInvalid:
		d = fold.Blocked(contracts.InvalidHandoff, r.StatusReason)
	case r.Primary == contracts.BySelfReport && a.Task.ItemOf() != nil && same != nil && same.Result.Primary == contracts.ByOriginalTests:
		// It has said why the tests had to change. The evidence is that of the attempt which ran them.
		return s.because(same, fold.Failed(string(contracts.ByOriginalTests), same.Result.StatusReason+agentSays(r)))
	case r.Primary == contracts.ByOriginalTests && len(a.Task.Counted(a.Candidate, contracts.ForTests)) > 0:
		d.Detail += agentSays(r)
	case r.Primary == contracts.ByVerifyFailed && checkFault(r) != "" && a.Task.ItemOf() != nil:
		d.Reason = string(checkFault(r))
	case r.Primary == contracts.ByOutOfMemory && !s.mayRepeat(a.Task, a.Candidate, contracts.ForMemory):
		d.Detail = fmt.Sprintf("it ran out of memory %d times, so raise `memory` of the host %s and start it anew: %s",
			maxOutOfMemory+1, a.Host, d.Detail)
	case r.Primary.CutOff() && !s.mayRepeat(a.Task, a.Candidate, cutOffCause(r)):
		d.Detail = fmt.Sprintf("the cluster cut it off %d times, and %s tries again: %s",
			maxCutOffs+1, s.Command("retry", a.Task.Name), d.Detail)
	case s.madeNoProgress(a):
		d.Detail = "its last attempt changed nothing, and " + d.Detail
	}
	return s.because(a, d)
}

func agentSays(r *contracts.AttemptResult) string {
	said := cmp.Or(gjson.GetBytes(r.Output, "error").Str, r.Summary, gjson.GetBytes(r.Output, "summary").Str, "nothing")
	return "; asked to restore them, the agent says: " + plaintext.OneLine(said, 600)
}

// verdict returns what a task comes to, or nil while that is still open.
func (s *State) verdict(t *fold.Task, now time.Time) *contracts.Decision {
	var passes []*fold.Attempt
	var failures []contracts.Decision
	waiting := 0
	for _, n := range t.InRace() {
		switch m := s.candidate(t, n, now); {
		case m.waits != nil:
			waiting++
		case m.end == nil:
		case m.end.State == contracts.TaskCompleted:
			passes = append(passes, s.Attempt(m.end.RunID))
		default:
			failures = append(failures, *m.end)
		}
	}
	left := len(t.InRace()) - len(passes) - len(failures)
	// Work that has passed does not wait hours for a rival's limit.
	over := left == 0 || left == waiting && len(passes) > 0
	if !over {
		passes = slices.DeleteFunc(slices.Clone(passes), func(a *fold.Attempt) bool { return t.Select != "first" || mustWait(a, passes) })
	}
	switch {
	case len(passes) > 0:
		return new(s.choose(t, passes))
	case !over:
		return nil
	case len(failures) == 1 && (!t.Race || t.Only > 0):
		return &failures[0]
	case slices.ContainsFunc(failures, fold.IsPause):
		return &failures[slices.IndexFunc(failures, fold.IsPause)]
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
func (s *State) choose(t *fold.Task, passes []*fold.Attempt) contracts.Decision {
	kind, field, _ := strings.Cut(t.Select, ":")
	var best *fold.Attempt
	bestCost := math.Inf(1)
	for _, a := range leastHarmful(passes) {
		cost, known := measure(a, field)
		switch {
		case kind == "first":
			cost = float64(a.Finished)
		case field == "" || t.Only > 0:
			cost = size(a.Result)
		case !known:
			continue
		case kind == "max":
			cost = -cost
		}
		if best == nil || cost < bestCost || cost == bestCost && ranMore(a, best) {
			best, bestCost = a, cost
		}
	}
	switch {
	case best != nil:
		return s.againstOthers(best)
	case field == scoreField && t.Scores():
		why := "its score command gave no number for a candidate that could win; `delegate collect " + passes[0].RunID + "` says why"
		return fold.Blocked(contracts.Unmeasured, why)
	}
	return fold.Blocked(contracts.InvalidHandoff, fmt.Sprintf("no candidate's output has the number %q, which select needs", field))
}

const scoreField = "score"

// measure returns the number that select goes by. What a command measures is never taken from the agent's word.
func measure(a *fold.Attempt, field string) (n float64, known bool) {
	if field == scoreField && a.Task.Scores() {
		return contracts.Value(a.Result.Score), a.Result.Score != nil
	}
	value := gjson.GetBytes(a.Result.Output, field)
	return value.Num, value.Type == gjson.Number
}
