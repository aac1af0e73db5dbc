package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine/fold"
)

const (
	defaultMaxWait = contracts.Day
	// resetMargin allows for a provider's clock that is behind ours.
	resetMargin = time.Second
	// With no known reset, each pause is three times the last.
	firstPause, longestPause = 5 * time.Second, 15 * time.Minute
)

// roster is a candidate's agents, and last the one that takes over at a usage limit.
func (s *State) roster(t *fold.Task, candidate int) []string {
	names, spare := agents(t, candidate), s.Meta.Plan.OnLimit
	isAgent := spare != "" && spare != contracts.LimitWait && spare != contracts.LimitStop
	if isAgent && !slices.Contains(names, spare) && !adapters.Named(t.Agents[candidate-1].Harness).TakesCommand {
		names = append(names, spare)
	}
	return names
}

// account is the same for agents that share a limit: one CLI and model on one host, with no login of their own.
func (s *State) account(on string, t *fold.Task, candidate, agent int) string {
	d := s.fresh(t, candidate, agent)
	named := contracts.Value(s.Meta.Plan.Config).Agents[d.Agent]
	model := contracts.Value(named.Options.Model)
	if agent == 0 {
		model = cmp.Or(t.Agents[candidate-1].Model, model)
	}
	login := ""
	if len(named.Env)+len(named.Options.ACP) > 0 {
		login = d.Agent
	}
	return fmt.Sprintf("%s/%s/%s/%s", on, d.Harness, login, model)
}

// limitOutage says how long nobody is to call on an agent that has met its limit.
func (s *State) limitOutage(a *fold.Attempt, now time.Time) *contracts.Outage {
	t := a.Task
	earlier := s.SinceResume(t, a.Candidate, contracts.ForLimit)
	o := &contracts.Outage{Account: s.account(a.Host, t, a.Candidate, a.Fallback), Reason: contracts.AtLimit}
	o.Detail = cmp.Or(a.Agent, a.Harness) + " is at its usage limit"
	if a.Host == "" {
		o.MetBy, o.Agent = a.RunID, a.Agent
	}
	pause := firstPause
	for last := s.Previous(&a.Dispatch); last != nil && !last.Live() && fold.AtLimit(last.Result); last = s.Previous(&last.Dispatch) {
		pause = min(3*pause, longestPause)
	}
	until := now.Add(pause)
	if resets := contracts.Value(a.Result.ResetsAt); resets.After(now) {
		until = resets.Add(resetMargin)
		o.Detail += ", which resets at " + resets.UTC().Format(time.RFC3339)
	}
	// Another task may have been told more.
	if known := contracts.Value(s.Outages[o.Account]).Until; known.After(until) {
		until = known.Time
	}
	waited := until.Sub(now)
	for _, g := range earlier {
		waited += max(0, contracts.Value(g.Outage).Until.Sub(g.At))
	}
	most := s.maxWait()
	switch {
	case s.Meta.Plan.OnLimit == contracts.LimitStop:
	case waited > most || !s.mayRepeat(t, a.Candidate, contracts.ForLimit):
		o.Detail += fmt.Sprintf(", and the waiting is bounded by max_wait (%v) and by %d tries", most, maxLimits)
	default:
		o.Until = contracts.Time{Time: until.Truncate(time.Millisecond)}
	}
	return o
}

// HeedLimit returns the entry that keeps a dispatch from calling into a limit that a run outside the
// flow has met, or nil. Each is heeded once, so that `flow resume` gets past one that no longer holds.
func (s *State) HeedLimit(t *fold.Task, d *contracts.Dispatch, limit contracts.UsageLimit, now time.Time) *contracts.FlowEntry {
	if s.Scheduler == nil || s.Meta.Plan.OnLimit == "" || s.Attempt(limit.RunID) != nil {
		return nil
	}
	o := &contracts.Outage{Account: s.account(d.Host, t, d.Candidate, d.Fallback), Reason: contracts.AtLimit}
	o.MetBy, o.Agent = limit.RunID, d.Agent
	heeds := func(g *fold.Again) bool {
		return g.Outage != nil && g.Outage.MetBy == o.MetBy && g.Outage.Account == o.Account
	}
	if slices.ContainsFunc(s.Tasks, func(t *fold.Task) bool { return slices.ContainsFunc(t.Repeats(), heeds) }) {
		return nil
	}
	o.Detail = fmt.Sprintf("%s is at its usage limit, which %s met, and which resets at %s",
		cmp.Or(d.Agent, d.Harness), limit.RunID, limit.ResetsAt.UTC().Format(time.RFC3339))
	switch until := limit.ResetsAt.Add(resetMargin); {
	case s.Meta.Plan.OnLimit == contracts.LimitStop:
	case until.Sub(now) > s.maxWait():
		o.Detail += fmt.Sprintf(", and the waiting is bounded by max_wait (%v)", s.maxWait())
	default:
		o.Until = contracts.Time{Time: until.Truncate(time.Millisecond)}
	}
	return again(t, &contracts.Again{Cause: contracts.ForLimit, Keep: contracts.KeepSession, Candidate: d.Candidate, Outage: o})
}

func (s *State) maxWait() time.Duration {
	return cmp.Or(contracts.Value(s.Meta.Plan.MaxWait).Duration(), defaultMaxWait)
}

func (s *State) loginOutage(a *fold.Attempt) *contracts.Outage {
	return &contracts.Outage{
		Account: s.account(a.Host, a.Task, a.Candidate, a.Fallback), Reason: contracts.NoLogin,
		Detail: "the login of " + cmp.Or(a.Agent, a.Harness) + " failed (" + plaintext.OneLine(a.Result.StatusReason, 200) + ")",
	}
}

// hasNewOutage reports whether an attempt met a limit or a failed login that the repeats after it, such as a steer, do not record.
func (s *State) hasNewOutage(a *fold.Attempt, due []*fold.Again, now time.Time) bool {
	recorded := slices.ContainsFunc(due, func(g *fold.Again) bool { return g.Outage != nil })
	return !recorded && contracts.Value(s.retry(a, now)).Outage != nil
}

// outageOn returns what keeps one of a candidate's agents from working on a host now, or nil.
func (s *State) outageOn(on string, t *fold.Task, candidate, agent int, now time.Time) *contracts.Outage {
	if len(s.Outages) == 0 {
		return nil
	}
	if o := s.Outages[s.account(on, t, candidate, agent)]; o != nil && (o.Until.IsZero() || now.Before(o.Until.Time)) {
		return o
	}
	return nil
}

func endsBefore(a, b *contracts.Outage) bool {
	return !a.Until.IsZero() && (b.Until.IsZero() || a.Until.Before(b.Until.Time))
}

// available returns the agent that a candidate can use now on some host, which is the preferred one if
// that can be. If there is none, it returns the outage that ends first.
func (s *State) available(t *fold.Task, candidate, preferred int, now time.Time) (agent int, first *contracts.Outage) {
	if len(s.Outages) == 0 {
		return preferred, nil
	}
	outage := func(agent int) (first *contracts.Outage) {
		for _, on := range host.Split(t.Host) {
			o := s.outageOn(on, t, candidate, agent, now)
			if o == nil {
				return nil
			} else if first == nil || endsBefore(o, first) {
				first = o
			}
		}
		return first
	}
	if first = outage(preferred); first == nil {
		return preferred, nil
	}
	others := agents(t, candidate)
	if first.Reason == contracts.AtLimit {
		others = s.roster(t, candidate)
	}
	for i := range others {
		switch o := outage(i); {
		case !s.canRun(t, s.fresh(t, candidate, i).Harness):
		case o == nil:
			return i, nil
		case endsBefore(o, first):
			first = o
		}
	}
	return preferred, first
}

// deadline is when a task stops starting attempts, or zero. Whoever resumes after it means to go on.
func (s *State) deadline(t *fold.Task) time.Time {
	if s.UntilLifted || t != nil && t.ItemOf() != nil && t.ItemOf().PastUntil {
		return time.Time{}
	}
	return s.Meta.Plan.Until.Time
}

// noteTime journals that `until` has passed, so that the state needs no clock.
func (s *State) noteTime(now time.Time) *contracts.FlowEntry {
	if until := s.deadline(nil); s.TimeUp || until.IsZero() || now.Before(until) {
		return nil
	}
	return &contracts.FlowEntry{Step: contracts.TimeUp}
}

// paused is a decision that `flow resume` lifts, with the task's work kept.
func (s *State) paused(reason, why string) contracts.Decision {
	d := fold.Blocked(reason, why+"; "+s.Command("resume")+" goes on")
	d.Collateral = true
	return d
}

// heldUp returns the outage that a task waits for, or nil if any of its candidates can work.
func (s *State) heldUp(t *fold.Task, all fold.TaskStates, now time.Time) (first *contracts.Outage) {
	if len(s.Outages) == 0 || !fold.Active(all.Of(t)) {
		return nil
	}
	for _, n := range t.InRace() {
		switch m := s.candidate(t, n, now); {
		case m.waits != nil && (first == nil || m.waits.Until.Before(first.Until.Time)):
			first = m.waits
		case m.waits == nil && m.end == nil:
			return nil
		}
	}
	return first
}

func describeWait(o *contracts.Outage) string {
	return "it waits until " + o.Until.UTC().Format(time.RFC3339) + ": " + o.Detail
}
