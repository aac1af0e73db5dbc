package engine

import (
	"slices"
	"time"

	"delegate/contracts"
	"delegate/supervisor/flow/engine/fold"
)

// The bounds that no plan sets.
const (
	maxLost        = 3
	maxCutOffs     = 5
	maxOutOfMemory = 2
	maxLimits      = 120
	maxLogins      = 8
)

// mayRepeat is the table of bounds in contracts/flow.md. The other causes come
// from a person, or are bounded by the list of fallbacks or of hosts.
func (s *State) mayRepeat(t *fold.Task, candidate int, cause contracts.Cause) bool {
	count := func(causes ...contracts.Cause) int { return len(t.Counted(candidate, causes...)) }
	retries := t.EarlyRetries(candidate) + count(contracts.ForCheck, contracts.ForTests, contracts.ForFailure, contracts.ForOwners)
	retryLeft := retries < t.Retries
	switch cause {
	case contracts.ForCheck, contracts.ForFailure, contracts.ForOwners:
		return retryLeft
	case contracts.ForTests:
		return retryLeft && count(cause) == 0
	case contracts.ForLost:
		return count(cause) < maxLost
	case contracts.ForCutOff:
		return count(cause) < maxCutOffs
	case contracts.ForMemory:
		return count(cause) < maxOutOfMemory
	case contracts.ForLimit:
		return len(s.SinceResume(t, candidate, cause)) < maxLimits
	case contracts.ForLogin:
		return len(s.SinceResume(t, candidate, cause)) < maxLogins
	}
	return true
}

// retry says why and how an attempt that did not pass is followed by another, or is nil.
func (s *State) retry(last *fold.Attempt, now time.Time) *contracts.Again {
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
	case r.Primary == contracts.ByRelayAborted && last.Stopping && t.ItemOf() != nil:
		g.Cause = contracts.ForResume
	case r.Primary == contracts.ByRelayAborted:
		return nil
	case r.Primary.CutOff():
		g.Cause = cutOffCause(r)
	case fold.AtLimit(r) && s.Meta.Plan.OnLimit != "":
		g.Cause, g.Outage = contracts.ForLimit, s.limitOutage(last, now)
		return g
	case kind == contracts.FailAuth && t.ItemOf() != nil:
		g.Cause, g.Outage = contracts.ForLogin, s.loginOutage(last)
	case mayMove(last):
		g.Cause = contracts.ForHost
	case fallback >= 0 && (fold.AtLimit(r) || kind == contracts.FailAuth || r.Primary == contracts.BySpawnError):
		g.Cause, g.Keep, g.Fallback = contracts.ForFallback, contracts.KeepNothing, fallback
	case kind == contracts.FailAuth || kind == contracts.FailQuota:
		return nil
	case r.Primary == contracts.BySupervisorLost && t.ItemOf() != nil:
		g.Cause = contracts.ForLost
	case sessionGone(last) && (t.ItemOf() != nil || s.Previous(&last.Dispatch).Result.Primary.CutOff()):
		g.Cause, g.Keep = contracts.ForLost, contracts.KeepTree
	case kind == contracts.FailContext:
		g.Keep = contracts.KeepTree
	case checkFault(r) == contracts.CheckCannotRun || s.madeNoProgress(last):
		return nil
	case r.Primary == contracts.ByOriginalTests:
		g.Cause = contracts.ForTests
	case fold.FailedCheck(r):
		g.Cause = contracts.ForCheck
	}
	if !s.mayRepeat(t, last.Candidate, g.Cause) {
		return nil
	}
	return g
}

// sessionGone reports whether a CLI gave up on a resume before it called its model, as it does
// when the session was stopped too early to be saved.
func sessionGone(a *fold.Attempt) bool {
	kind := contracts.Value(a.Result.FailureKind)
	unexplained := kind == contracts.FailOther || kind == contracts.FailUsage
	return a.Resumed && a.Result.Primary == contracts.ByExitCode && unexplained && a.Result.Tokens.Total == 0
}

func checkFault(r *contracts.AttemptResult) contracts.CheckFault {
	return contracts.Value(contracts.Value(r.Proof).CheckFault)
}

// madeNoProgress reports whether an attempt failed its checks with no work, or with work that had failed them before.
func (s *State) madeNoProgress(a *fold.Attempt) bool {
	if !a.Task.StopIfUnchanged || !fold.FailedCheck(a.Result) || !a.Result.Measured {
		return false
	}
	return len(a.Result.Paths) == 0 || s.sameFailure(a) != nil
}

// sameFailure returns the earlier attempt that failed its checks on the very patch that a has, or nil.
func (s *State) sameFailure(a *fold.Attempt) *fold.Attempt {
	earlier := s.FailedCheck(&a.Dispatch)
	if earlier == nil || a.Result.Digest == "" || earlier.Result.Digest != a.Result.Digest {
		return nil
	}
	return earlier
}

// following returns the attempt that carries out some repeats, on the nth of the task's agents.
func (s *State) following(t *fold.Task, candidate, agent int, last *fold.Attempt, due []*fold.Again) *contracts.Dispatch {
	d := s.fresh(t, candidate, agent)
	keeps := func(k contracts.Keep) bool {
		return slices.ContainsFunc(due, func(g *fold.Again) bool { return g.Keep == k })
	}
	if last == nil {
		return d
	}
	// An agent that is due anyway finds a person's edits in its space.
	for _, g := range due {
		// A limit that was met elsewhere only delays what was due.
		delays := g.Cause == contracts.ForLimit && !fold.AtLimit(last.Result)
		if d.Cause == "" || g.Cause != contracts.ForEdit && !delays {
			d.Cause = g.Cause
		}
	}
	// An attempt that never began has changed nothing. Work that could not be measured
	// would block the task, so it is left behind, but not the work that it went on from.
	unusable := func(a *fold.Attempt) bool { return !a.Result.Launched || !a.Result.Measured && !s.Shared() }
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

func again(t *fold.Task, g *contracts.Again) *contracts.FlowEntry {
	return &contracts.FlowEntry{Step: contracts.DoAgain, Task: t.Name, Again: g}
}
