package engine

import (
	"slices"
	"time"

	"delegate/contracts"
)

// Again is an `again` entry of the journal.
type Again struct {
	contracts.Again
	// seq orders it among the attempts.
	seq int
	at  time.Time
}

// The bounds that no plan sets.
const (
	maxLost   = 3
	maxLimits = 120
	maxLogins = 8
)

// mayRepeat is the table of bounds in contracts/flow.md. The other causes come
// from a person, or are bounded by the list of fallbacks.
func (s *State) mayRepeat(t *Task, candidate int, cause contracts.Cause) bool {
	count := func(causes ...contracts.Cause) int { return len(t.counted(candidate, causes...)) }
	retryLeft := t.earlyRetries(candidate)+count(contracts.ForCheck, contracts.ForTests, contracts.ForFailure, contracts.ForOwners) < t.Retries
	switch cause {
	case contracts.ForCheck, contracts.ForFailure, contracts.ForOwners:
		return retryLeft
	case contracts.ForTests:
		return retryLeft && count(cause) == 0
	case contracts.ForLost:
		return count(cause) < maxLost
	case contracts.ForLimit:
		return len(s.sinceResume(t, candidate, cause)) < maxLimits
	case contracts.ForLogin:
		return len(s.sinceResume(t, candidate, cause)) < maxLogins
	}
	return true
}

// counted returns the repeats that count against a bound: those since the task
// was reopened, or since a person continued it. Candidate zero means any.
func (t *Task) counted(candidate int, causes ...contracts.Cause) (found []*Again) {
	for _, g := range t.repeats[t.boundsFrom:] {
		if g.isFor(candidate) && slices.Contains(causes, g.Cause) {
			found = append(found, g)
		}
	}
	return found
}

func (s *State) sinceResume(t *Task, candidate int, cause contracts.Cause) []*Again {
	return slices.DeleteFunc(t.counted(candidate, cause), func(g *Again) bool { return g.seq < s.resumedAt })
}

// earlyRetries counts the retries in a journal of an earlier format, which gives them no cause.
func (t *Task) earlyRetries(candidate int) (retries int) {
	var last *Attempt
	for _, a := range t.Round() {
		if a.Candidate != candidate {
			continue
		}
		if last != nil && last.Fallback == a.Fallback && a.Cause == "" {
			retries++
		}
		last = a
	}
	return retries
}

func (g *Again) isFor(candidate int) bool {
	return candidate == 0 || g.Candidate == 0 || g.Candidate == candidate
}

// since returns this round's repeats of a candidate that came after an attempt, which may be nil.
func (t *Task) since(a *Attempt, candidate int) (found []*Again) {
	for _, g := range t.repeats[t.firstAgain:] {
		if g.isFor(candidate) && (a == nil || g.seq > a.seq) {
			found = append(found, g)
		}
	}
	return found
}

// Reasons returns the repeats that a dispatch carries out.
func (s *State) Reasons(t *Task, d *contracts.Dispatch) []*Again {
	return t.since(s.Previous(d), d.Candidate)
}

// Unheard is Reasons with those whose attempts were cut short, and so may not have reached the agent.
func (s *State) Unheard(t *Task, d *contracts.Dispatch) []*Again {
	a := s.Previous(d)
	for a != nil && a.mayNotHaveHeard() {
		a = s.Previous(&a.Dispatch)
	}
	return t.since(a, d.Candidate)
}

func (a *Attempt) mayNotHaveHeard() bool {
	return a.Interrupted() || a.Result.Primary == contracts.ByExitCode || a.Cause == contracts.ForEdit
}

// Messages returns those that a dispatch must pass on. What a person has said is part
// of the task, so a session hears it all until it is known to have heard its first prompt.
func (s *State) Messages(t *Task, d *contracts.Dispatch) (messages []string) {
	first := d
	sameSession := func(d *contracts.Dispatch) bool { return d.Resumed || d.Cause == contracts.ForEdit && d.InPlace }
	for sameSession(first) && s.Previous(first).mayNotHaveHeard() {
		first = &s.Previous(first).Dispatch
	}
	unheard := s.Unheard(t, d)
	for _, g := range t.repeats {
		if g.Message != "" && (!sameSession(first) && g.Cause != contracts.ForConflict || slices.Contains(unheard, g)) {
			messages = append(messages, g.Message)
		}
	}
	return messages
}

// Rewinds reports whether a dispatch is to set aside the change of the attempt that it goes on from.
func (s *State) Rewinds(t *Task, d *contracts.Dispatch) bool {
	return d.InPlace && slices.ContainsFunc(s.Reasons(t, d), func(g *Again) bool {
		// The attempt that was meant may never have begun, and then there is nothing to set aside.
		between := func(a *Attempt) bool { return a.Candidate == d.Candidate && a.seq > s.Previous(d).seq && a.seq < g.seq }
		return g.Rewind && !slices.ContainsFunc(t.Attempts, between)
	})
}

// MayChangeTests reports whether a person has accepted the task's changes to the tests.
func (t *Task) MayChangeTests() bool {
	return slices.ContainsFunc(t.repeats, func(g *Again) bool { return g.AllowTestChanges })
}

// Repeats returns all of the task's repeats, of any round, oldest first.
func (t *Task) Repeats() []*Again { return t.repeats }

// Interrupted reports whether an attempt was stopped from outside, so that it says nothing of the work.
func (a *Attempt) Interrupted() bool {
	r := a.Result
	return r == nil || !r.Launched || r.Primary == contracts.ByRelayAborted || r.Primary == contracts.BySupervisorLost ||
		atLimit(r) || contracts.Value(r.FailureKind) == contracts.FailAuth
}

// retry says why and how an attempt that did not pass is followed by another, or is nil.
func (s *State) retry(last *Attempt, now time.Time) *contracts.Again {
	t, r := last.Task, last.Result
	// A person's edit that fails is theirs to look at: an agent might undo it.
	if last.Cause == contracts.ForEdit {
		return nil
	}
	// Going on elsewhere would spend what a cap was set to save. An agent that says it
	// cannot, and is pressed to try again, is the likelier to cheat.
	if !s.Scheduled() || r.BrokeReadOnly || r.SpendingCap || r.Primary == contracts.BySelfReport {
		return nil
	}
	kind := contracts.Value(r.FailureKind)
	fallback := s.firstInstalled(t, last.Candidate, last.Fallback+1)
	g := &contracts.Again{Cause: contracts.ForFailure, Keep: contracts.KeepSession, Candidate: last.Candidate}
	switch {
	case r.Primary == contracts.ByRelayAborted && last.Stopping && t.item != nil:
		g.Cause = contracts.ForResume
	case r.Primary == contracts.ByRelayAborted:
		return nil
	case atLimit(r) && s.Meta.Plan.OnLimit != "":
		g.Cause, g.Outage = contracts.ForLimit, s.limitOutage(last, now)
		return g
	case kind == contracts.FailAuth && t.item != nil:
		g.Cause, g.Outage = contracts.ForLogin, s.loginOutage(last)
	case fallback >= 0 && (atLimit(r) || kind == contracts.FailAuth || r.Primary == contracts.BySpawnError):
		g.Cause, g.Keep, g.Fallback = contracts.ForFallback, contracts.KeepNothing, fallback
	case kind == contracts.FailAuth || kind == contracts.FailQuota:
		return nil
	case r.Primary == contracts.BySupervisorLost && t.item != nil:
		g.Cause = contracts.ForLost
	case sessionGone(last) && t.item != nil:
		g.Cause, g.Keep = contracts.ForLost, contracts.KeepTree
	case kind == contracts.FailContext:
		g.Keep = contracts.KeepTree
	case checkFault(r) == contracts.CheckCannotRun || s.madeNoProgress(last):
		return nil
	case r.Primary == contracts.ByOriginalTests:
		g.Cause = contracts.ForTests
	case failedCheck(r):
		g.Cause = contracts.ForCheck
	}
	if !s.mayRepeat(t, last.Candidate, g.Cause) {
		return nil
	}
	return g
}

// sessionGone reports whether a CLI gave up on a resume before it called its model, as it does
// when the session was stopped too early to be saved.
func sessionGone(a *Attempt) bool {
	kind := contracts.Value(a.Result.FailureKind)
	unexplained := kind == contracts.FailOther || kind == contracts.FailUsage
	return a.Resumed && a.Result.Primary == contracts.ByExitCode && unexplained && a.Result.Tokens.Total == 0
}

func checkFault(r *contracts.AttemptResult) contracts.CheckFault {
	return contracts.Value(contracts.Value(r.Proof).CheckFault)
}

func failedCheck(r *contracts.AttemptResult) bool {
	return r.Primary == contracts.ByVerifyFailed || r.Primary == contracts.ByTestsNotRun || r.Primary == contracts.ByOriginalTests
}

// madeNoProgress reports whether an attempt failed its checks with no work, or with work that had failed them before.
func (s *State) madeNoProgress(a *Attempt) bool {
	if !a.Task.StopIfUnchanged || !failedCheck(a.Result) || !a.Result.Measured {
		return false
	}
	return len(a.Result.Paths) == 0 || s.sameFailure(a) != nil
}

// sameFailure returns the earlier attempt that failed its checks on the very patch that a has, or nil.
func (s *State) sameFailure(a *Attempt) *Attempt {
	earlier := s.FailedCheck(&a.Dispatch)
	if earlier == nil || a.Result.Digest == "" || earlier.Result.Digest != a.Result.Digest {
		return nil
	}
	return earlier
}

// following returns the attempt that carries out some repeats, on the nth of the task's agents.
func (s *State) following(t *Task, candidate, agent int, last *Attempt, due []*Again) *contracts.Dispatch {
	d := s.fresh(t, candidate, agent)
	keeps := func(k contracts.Keep) bool {
		return slices.ContainsFunc(due, func(g *Again) bool { return g.Keep == k })
	}
	if last == nil {
		return d
	}
	// An agent that is due anyway finds a person's edits in its space.
	for _, g := range due {
		// A limit that was met elsewhere only delays what was due.
		delays := g.Cause == contracts.ForLimit && !atLimit(last.Result)
		if d.Cause == "" || g.Cause != contracts.ForEdit && !delays {
			d.Cause = g.Cause
		}
	}
	// An attempt that never began has changed nothing. Work that could not be measured
	// would block the task, so it is left behind, but not the work that it went on from.
	unusable := func(a *Attempt) bool { return !a.Result.Launched || !a.Result.Measured && !s.Shared() }
	for unusable(last) && last.InPlace {
		last = s.Previous(&last.Dispatch)
	}
	if keeps(contracts.KeepNothing) || unusable(last) {
		return d
	}
	d.RetryOf, d.InPlace = &last.RunID, true
	if last.Fallback == agent {
		session := s.Session(last)
		d.Agent, d.Harness = session.Agent, session.Harness
		d.Resumed = session.Result.Resumable && !keeps(contracts.KeepTree) && d.Cause != contracts.ForEdit && !last.Overtaken()
	}
	return d
}

// Overtaken reports whether a later attempt has worked in its space and session, so that only its patch can be gone on from.
func (a *Attempt) Overtaken() bool {
	return slices.ContainsFunc(a.Task.Attempts, func(later *Attempt) bool {
		return later.InPlace && contracts.Value(later.RetryOf) == a.RunID && contracts.Value(later.Result).Launched
	})
}

// Session returns the attempt whose session goes on after a: itself, unless it only checked a person's edits.
func (s *State) Session(a *Attempt) *Attempt {
	for a.Cause == contracts.ForEdit && a.InPlace {
		a = s.Previous(&a.Dispatch)
	}
	return a
}

func again(t *Task, g *contracts.Again) *contracts.FlowEntry {
	return &contracts.FlowEntry{Step: contracts.DoAgain, Task: t.Name, Again: g}
}

// addAgain takes back what the task came to. All that was built on it is then stale.
func (s *State) addAgain(t *Task, g *Again) {
	byPerson := g.Cause == contracts.ForSteer || g.Cause == contracts.ForResume || g.Cause == contracts.ForConflict || g.Cause == contracts.ForEdit
	over := t.decision != nil && (!t.Completed() || t.item == nil) || t.item != nil && t.item.end != nil
	if byPerson && over {
		t.boundsFrom = len(t.repeats)
	}
	t.repeats = append(t.repeats, g)
	// One that only a person ends is not cut short by what another attempt was told.
	if known := s.outages[contracts.Value(g.Outage).Account]; g.Outage != nil && (known == nil || !known.Until.IsZero()) {
		s.outages[g.Outage.Account] = g.Outage
	}
	if g.Budget != nil {
		s.budget = g.Budget
	}
	s.addNeeds(t, g.Needs...)
	if won := s.Winner(t); won != nil {
		t.only = won.Candidate
	}
	if t.decision != nil {
		t.setDecision(nil)
		s.outdate(t)
	}
	if !byPerson {
		return
	}
	clear(t.refused)
	clear(t.voids)
	if t.item == nil {
		s.goOn(true)
	} else {
		s.continueItem(t.item)
	}
}

// outdate reopens the tasks whose attempts began with t's work, directly or not.
func (s *State) outdate(t *Task) {
	seen := map[*Task]bool{}
	var visit func(t *Task)
	visit = func(t *Task) {
		for _, d := range t.dependents {
			if seen[d] {
				continue
			}
			seen[d] = true
			if d.Latest() != nil || len(d.refused) > 0 || d.decision != nil && !d.decision.ByHand {
				d.reopen()
			}
			visit(d)
		}
	}
	visit(t)
	s.Final.reopen()
}

// addNeeds has a task start from the work of tasks that its plan did not order it with.
func (s *State) addNeeds(t *Task, names ...string) {
	for _, name := range names {
		need := s.byName[name]
		if need == nil || slices.Contains(t.Needed, need) {
			continue
		}
		t.Needs = append(slices.Clone(t.Needs), name)
		t.Needed = append(t.Needed, need)
		need.dependents = append(need.dependents, t)
		t.unmet = len(t.incompleteNeeds())
		s.order = inDependencyOrder(s.Tasks)
	}
}

// Continue is a person's or a landing's command to do a task again. A live attempt at it is interrupted.
func (s *State) Continue(t *Task, g contracts.Again) (*contracts.FlowEntry, error) {
	id := s.Meta.FlowID
	g.Keep = contracts.KeepSession
	edit := g.Cause == contracts.ForEdit
	if edit && t.IsBuilder() {
		g.Candidate = contracts.Value(s.Version(t.item)).Candidate
	}
	switch {
	case s.Meta.Format != contracts.FlowFormat:
		return nil, contracts.Refusef("%s was made by an earlier release, which cannot steer; send it mail with `delegate send`", id)
	case !s.Scheduled():
		return nil, contracts.Refusef("%s is driven by hand; cancel the run, and go on with `delegate start --resume RUN_ID`", id)
	case t == s.Final || !s.Has(t) || t.Agents[0].Prompt == "" && !edit:
		return nil, contracts.Refusef("%s is a command, with no agent to tell; %s runs it again", t.Name, s.Command("retry", t.Name))
	case s.cancelled && s.End == nil:
		return nil, contracts.Refusef("%s is being cancelled; try again after `delegate wait %[1]s`", id)
	case g.Budget == nil && s.OverBudget() != "" && !edit:
		return nil, contracts.Refusef("it cannot go on: %s; give a higher one with `delegate work --resume ID TEXT --budget N`", s.OverBudget())
	}
	return again(t, &g), nil
}

// WasMovedOnto reports whether the task's work was ever sent to this commit.
func (t *Task) WasMovedOnto(commit string) bool {
	return slices.ContainsFunc(t.repeats, func(g *Again) bool { return g.Onto == commit })
}
