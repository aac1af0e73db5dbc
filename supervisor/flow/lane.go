package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
)

// lane is how one candidate stands; a task with no candidates has one lane. With
// neither field set, an attempt is live.
type lane struct {
	// start is the attempt that is due.
	start *contracts.Dispatch
	// end is what the lane came to.
	end *contracts.Mark
}

// maxVoids ends a task whose supervisor dies again and again before its launch.
const (
	maxVoids     = 3
	diedEachTime = "its supervisor died each time before the launch"
)

func (s *state) lane(t *task, candidate int, p powers) lane {
	var last *attempt
	retries := 0
	for _, a := range t.current() {
		if a.Candidate == candidate {
			if last != nil && last.Fallback == a.Fallback {
				retries++
			}
			last = a
		}
	}
	switch {
	case last != nil && last.live():
		return lane{}
	case t.refused[candidate] != "" || t.voids[candidate] >= maxVoids:
		detail := cmp.Or(t.refused[candidate], diedEachTime)
		return lane{end: &contracts.Mark{State: contracts.TaskFailed, Reason: contracts.StartRefused, Detail: detail}}
	case last != nil && last.outcome.Status == contracts.Successful && !s.mayClarify(last, retries):
		return lane{end: new(s.mergeGate(last))}
	}
	start, end := s.afterFailure(t, candidate, last, retries, p)
	switch spent := s.overBudget(); {
	case start == nil && spent != "" && end.Reason == string(contracts.ByRelayAborted) && !last.stopped():
		// The run's own supervisor stopped it.
		end.State, end.Reason = contracts.TaskBlocked, contracts.OverBudget
		return lane{end: &end}
	case start == nil:
		return lane{end: &end}
	case s.cancelled:
		return lane{end: &contracts.Mark{State: contracts.TaskFailed, Reason: contracts.Cancelled, Detail: "the flow was cancelled"}}
	case spent != "":
		return lane{end: new(blocked(contracts.OverBudget, "%s", strings.TrimSuffix(spent+"; "+end.Detail, "; ")))}
	}
	return lane{start: start}
}

// mayClarify reports whether a successful attempt is tried again, as a failed one
// would be, because its report hedged or was cut off.
func (s *state) mayClarify(a *attempt, retries int) bool {
	unclear := contracts.Value(a.outcome.Shortfall).Code == "no_clear_report"
	return unclear && retries < a.task.Retries && s.scheduled() && !a.outcome.BrokeReadOnly
}

// afterFailure returns the attempt that follows a failed one, or the first if
// last is nil, and what the lane comes to without it.
func (s *state) afterFailure(t *task, candidate int, last *attempt, retries int, p powers) (*contracts.Dispatch, contracts.Mark) {
	chain := []string{t.Agents[candidate-1].Harness}
	for _, name := range t.Fallback {
		if !adapters.Named(chain[0]).TakesCommand && !slices.Contains(chain, name) {
			chain = append(chain, name)
		}
	}
	fresh := func(from int) *contracts.Dispatch {
		for i := from; i < len(chain); i++ {
			if p.has(t, chain[i]) {
				return &contracts.Dispatch{Harness: chain[i], Candidate: candidate, Fallback: i, RetryOf: t.before(candidate)}
			}
		}
		return nil
	}
	if last == nil {
		if start := fresh(0); start != nil {
			return start, contracts.Mark{}
		}
		return nil, blocked(contracts.CLIMissing, "%s is not installed; `delegate doctor` says how to install it", strings.Join(chain, " or "))
	}
	out, end := last.outcome, s.failure(last)
	kind := contracts.Value(out.FailureKind)
	hopeless := kind == contracts.FailAuth || kind == contracts.FailQuota
	// Going on elsewhere would spend what a cap was set to save.
	if !s.scheduled() || out.Primary == contracts.ByRelayAborted || out.BrokeReadOnly || out.SpendingCap {
		return nil, end
	}
	if next := fresh(last.Fallback + 1); next != nil && (hopeless || kind == contracts.FailRateLimit || out.Primary == contracts.BySpawnError) {
		return next, end
	}
	if hopeless || retries >= t.Retries {
		return nil, end
	}
	// Work that could not be measured would block the task, so it is left behind.
	inPlace := out.Launched && (out.Measured || s.shared())
	return &contracts.Dispatch{
		Harness: last.Harness, Candidate: candidate, Fallback: last.Fallback, RetryOf: &last.RunID,
		InPlace: inPlace, Resumed: inPlace && out.Resumable && kind != contracts.FailContext,
	}, end
}

// before returns the id of a candidate's last attempt, of any round.
func (t *task) before(candidate int) *string {
	for _, a := range slices.Backward(t.attempts) {
		if a.Candidate == candidate {
			return &a.RunID
		}
	}
	return nil
}

// failure is what an unsuccessful attempt makes of its task.
func (s *state) failure(a *attempt) contracts.Mark {
	out := a.outcome
	m := contracts.Mark{State: contracts.TaskFailed, Reason: string(out.Primary), Detail: out.StatusReason + s.editsStay(a), RunID: a.RunID}
	if out.Primary == contracts.ByOutputInvalid {
		m.State, m.Reason = contracts.TaskBlocked, contracts.InvalidHandoff
	}
	return m
}

// verdict returns what a task comes to, or nil while that is still open.
func (s *state) verdict(t *task, p powers) *contracts.Mark {
	var passed, failed []contracts.Mark
	for i := range t.Agents {
		if end := s.lane(t, i+1, p).end; end != nil && end.State == contracts.TaskCompleted {
			passed = append(passed, *end)
		} else if end != nil {
			failed = append(failed, *end)
		}
	}
	switch over := len(passed)+len(failed) == len(t.Agents); {
	case len(passed) > 0 && (over || t.Select == "first"):
		return new(s.choose(t, passed))
	case !over:
		return nil
	case !t.Race:
		return &failed[0]
	}
	m := failed[0]
	var why []string
	for i, each := range failed {
		why = append(why, fmt.Sprintf("%d: %s", i+1, plaintext.OneLine(each.Detail, 200)))
		if each.Reason != m.Reason {
			m.State = contracts.TaskFailed
		}
	}
	m.Detail, m.RunID = "no candidate passed. "+strings.Join(why, "; "), ""
	return &m
}

// choose picks the winner among the lanes that passed; a tie goes to the earlier
// candidate. The winner alone is checked against the other tasks.
func (s *state) choose(t *task, passed []contracts.Mark) contracts.Mark {
	kind, field, _ := strings.Cut(t.Select, ":")
	var best *attempt
	var bestCost float64
	for _, m := range passed {
		a := s.byRun[m.RunID]
		cost := float64(contracts.Value(a.outcome.Lines))
		if field != "" {
			value := gjson.GetBytes(a.outcome.Output, field)
			if value.Type != gjson.Number {
				continue
			}
			if cost = value.Num; kind == "max" {
				cost = -cost
			}
		}
		// An empty change is the smallest of all, and has done nothing that a rival has.
		idle := func(a *attempt) bool { return field == "" && len(a.outcome.Paths) == 0 }
		if best == nil || idle(best) && !idle(a) || idle(best) == idle(a) && cost < bestCost {
			best, bestCost = a, cost
		}
	}
	if best == nil {
		return blocked(contracts.InvalidHandoff, "no candidate's output has the number %q, which select needs", field)
	}
	return s.againstOthers(best)
}
