package engine

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/supervisor/flow/engine/fold"
)

// mergeGate judges a successful attempt by what git measured.
func (s *State) mergeGate(a *fold.Attempt) contracts.Decision {
	t, r := a.Task, a.Result
	block := func(reason, why string) contracts.Decision { return s.because(a, fold.Blocked(reason, why)) }
	outside := OutsideOwns(t.Owns, r.Paths)
	switch {
	case r.BrokeReadOnly && !t.ReadOnly() && r.Shortfall != nil:
		return block(contracts.OwnershipViolation, r.Shortfall.Reason)
	case r.BrokeReadOnly || t.ReadOnly() && len(r.Paths) > 0:
		return block(contracts.OwnershipViolation, "it is read-only, yet it changed "+List(r.Paths, "HEAD or the staged set"))
	case len(outside) > 0:
		return block(contracts.OwnershipViolation, "it changed "+List(outside, "")+", outside what it owns ("+List(t.Owns, "nothing")+")")
	// Outside git there is nothing to merge, so only `owns` needs a measurement.
	case !r.Measured && s.Meta.Checkout == "" && t.Owns != nil:
		return block(contracts.Unmeasured, "it has `owns`, and outside a git repository no change can be measured")
	case !r.Measured && s.Meta.Checkout != "":
		return block(contracts.Unmeasured, "git could not measure all that it changed; `delegate collect "+a.RunID+"` says why")
	case r.Shortfall != nil:
		return block(contracts.NotAccepted, r.Shortfall.Reason)
	}
	return contracts.Decision{State: contracts.TaskCompleted, RunID: a.RunID}
}

// againstOthers completes a task unless one that is not ordered with it, and has
// completed already, changed the same paths.
func (s *State) againstOthers(a *fold.Attempt) contracts.Decision {
	completed := contracts.Decision{State: contracts.TaskCompleted, RunID: a.RunID}
	if len(a.Result.Paths) == 0 {
		return completed
	}
	ordered := make([]bool, len(s.Tasks))
	for _, t := range append(s.Ancestors(a.Task, a.Without), s.OutdatedBy(a.Task)...) {
		ordered[t.Index] = true
	}
	mine := newPathSet(a.Result.Paths)
	for _, other := range s.Order {
		won := s.Winner(other)
		if won == nil || ordered[other.Index] || other.ItemOf() != a.Task.ItemOf() {
			continue
		}
		both := mine.clashes(won.Result.Paths)
		if len(both) > 0 {
			why := fmt.Sprintf("it changed %s, as did %s, which finished first; neither needs the other", List(both, ""), other.Name)
			d := fold.Blocked(contracts.OwnershipConflict, why)
			if !s.Shared() {
				d.With = other.Name
			}
			return s.because(a, d)
		}
	}
	return completed
}

// because rests a decision against a task on an attempt, and names the edits that it leaves behind.
func (s *State) because(a *fold.Attempt, d contracts.Decision) contracts.Decision {
	d.RunID = a.RunID
	if s.Shared() && len(a.Result.Paths) > 0 {
		d.Detail += "; its edits stay in the shared tree: " + List(a.Result.Paths, "")
	}
	return d
}

// Judge returns what a finished attempt came to: completed only if its work could be merged.
func (s *State) Judge(a *fold.Attempt) contracts.Decision {
	d := contracts.Value(a.Task.Decision)
	switch {
	case d.RunID == a.RunID:
		return d
	case a.Result.Status != contracts.Successful:
		return s.failure(a)
	case d.ByHand || !slices.Contains(a.Task.Round(), a):
		return fold.Blocked(contracts.Cancelled, "its task had been decided without it")
	}
	return s.mergeGate(a)
}

// Rejection says why the work of a successful attempt was thrown out, or is empty.
// A candidate that only lost its race was not.
func (s *State) Rejection(runID string) string {
	a := s.Attempt(runID)
	if a == nil || a.Live() || a.Task == s.Final {
		return ""
	}
	if a.Task.IsBuilder() {
		return s.itemRejection(a)
	}
	decision := contracts.Value(a.Decision)
	// A race that no candidate won may wait at a gate, undecided.
	if a.Decision == nil && !a.Task.Completed() && s.Has(a.Task) {
		decision = s.againstOthers(a)
	}
	for _, d := range []contracts.Decision{s.mergeGate(a), decision} {
		if d.State == contracts.TaskBlocked {
			return fmt.Sprintf("it did not pass the merge gate (%s): %s", d.Reason, d.Detail)
		}
	}
	if contracts.Value(a.Task.Decision).ByHand {
		return fmt.Sprintf("it is an attempt at %s, which was set to %s", a.Task.Name, fold.Describe(*a.Task.Decision))
	}
	return ""
}

// pathSet maps each path to true, and each folder above one to false.
type pathSet map[string]bool

func newPathSet(paths []string) pathSet {
	set := pathSet{}
	for _, file := range paths {
		set[file] = true
		for dir := path.Dir(file); dir != "." && dir != "/" && !set[dir]; dir = path.Dir(dir) {
			set[dir] = false
		}
	}
	return set
}

// clashes returns those of paths that are in the set, or are a file where the
// other side has a folder.
func (set pathSet) clashes(paths []string) (both []string) {
	for _, file := range paths {
		_, clash := set[file]
		for dir := path.Dir(file); !clash && dir != "." && dir != "/"; dir = path.Dir(dir) {
			clash = set[dir]
		}
		if clash {
			both = append(both, file)
		}
	}
	return both
}

// List joins the first few names for a message, or returns none if there are none.
func List(names []string, none string) string {
	const most = 10
	switch {
	case len(names) == 0:
		return none
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
