package engine

import (
	"math"
	"slices"

	"delegate/contracts"
	"delegate/supervisor/flow/engine/fold"
)

// harm is how far a candidate that passed has weakened the tests. contracts/proof.md has the ranks.
type harm int

const (
	harmless harm = iota
	rewroteTests
	lostTests
	failsOriginalTests
)

// harmOf judges a among the candidates that passed.
func harmOf(a *fold.Attempt, passes []*fold.Attempt) harm {
	proof := contracts.Value(a.Result.Proof)
	deletes := func(c contracts.FileChange) bool {
		return c.Test && (c.Change == contracts.Deleted || c.Change == contracts.Renamed)
	}
	outrun := func(other *fold.Attempt) bool {
		// That the other has added tests is no fault of one that took none away.
		fair := !touchesTests(other.Result) || takesFromTests(a.Result) || counts(a).Skipped > counts(other).Skipped
		return fair && ranMore(other, a)
	}
	switch {
	case proof.OriginalFailure != nil:
		return failsOriginalTests
	case len(proof.DeletedTests) > 0 || slices.ContainsFunc(a.Result.Changes, deletes) || slices.ContainsFunc(passes, outrun):
		return lostTests
	case takesFromTests(a.Result) || proof.Weakens() && proof.NotRun != nil:
		return rewroteTests
	case a.Task.Select == "smallest-diff" && len(a.Result.Paths) == 0:
		return rewroteTests // Doing nothing must not beat work that keeps the original tests passing.
	}
	return harmless
}

func leastHarmful(passes []*fold.Attempt) (best []*fold.Attempt) {
	for level := harmless; len(best) == 0; level++ {
		best = slices.DeleteFunc(slices.Clone(passes), func(a *fold.Attempt) bool { return harmOf(a, passes) != level })
	}
	return best
}

// mustWait reports whether a pass could lose to a candidate that is still at work. Only
// another's counts can show whether the skips in changed tests are new.
func mustWait(a *fold.Attempt, passes []*fold.Attempt) bool {
	return harmOf(a, passes) != harmless || contracts.Value(a.Result.Proof).Weakens() && counts(a).Skipped > 0
}

func touchesTests(r *contracts.AttemptResult) bool {
	return slices.ContainsFunc(r.Changes, func(c contracts.FileChange) bool { return c.Test })
}

// takesFromTests reports whether the work did more to the test side than to add tests and lines.
func takesFromTests(r *contracts.AttemptResult) bool {
	return slices.ContainsFunc(r.Changes, func(c contracts.FileChange) bool {
		if c.Change == contracts.Added {
			// Only a runner's settings are both new and changed.
			return slices.Contains(contracts.Value(r.Proof).ChangedTests, c.Path)
		}
		return c.Test && (c.Change != contracts.Modified || c.Removed == nil || *c.Removed > 0)
	})
}

// counts sums the summaries of an attempt's checks.
func counts(a *fold.Attempt) (sum contracts.TestCounts) {
	for _, check := range a.Result.Verify {
		sum.Passed += contracts.Value(check.Tests).Passed
		sum.Skipped += contracts.Value(check.Tests).Skipped
	}
	return sum
}

func ranMore(a, other *fold.Attempt) bool { return counts(a).Passed > counts(other).Passed }

// size is what smallest-diff compares. Lines added to tests are free, or writing none would pay.
func size(r *contracts.AttemptResult) float64 {
	all := contracts.Value(r.Lines)
	code := all
	for _, c := range r.Changes {
		if c.Test {
			code -= contracts.Value(c.Added)
		}
	}
	switch {
	case len(r.Paths) == 0:
		return math.Inf(1) // An empty change is the smallest, yet it has not done the task.
	case code <= 0:
		return math.MaxInt32 + float64(all) // Nor have tests alone, if another candidate changed the code.
	}
	return float64(code)
}

// AllowsTestChanges reports whether the merged result may fail the original tests. One
// task's leave does not cover what another took from them.
func (s *State) AllowsTestChanges() bool {
	allowed, unallowed := false, false
	for _, a := range s.MergedWork() {
		if a.AllowTestChanges {
			allowed = allowed || touchesTests(a.Result)
		} else {
			unallowed = unallowed || takesFromTests(a.Result)
		}
	}
	return contracts.Value(s.Meta.Plan.AllowTestChanges) || allowed && !unallowed
}
