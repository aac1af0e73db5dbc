package flow

import (
	"fmt"
	"path"
	"strings"

	"delegate/contracts"
	"delegate/supervisor/flow/engine"
)

// mergeGate judges a successful attempt by what git measured.
func (s *state) mergeGate(a *attempt) (m contracts.Mark) {
	t, out := a.task, a.outcome
	outside := engine.OutsideOwns(t.Owns, out.Paths)
	switch {
	case out.BrokeReadOnly || t.Sandbox && len(out.Paths) > 0:
		m = blocked(contracts.OwnershipViolation, "it is read-only, yet it changed %s", listPaths(out.Paths, "HEAD or the staged set"))
	case len(outside) > 0:
		m = blocked(contracts.OwnershipViolation, "it changed %s, outside what it owns (%s)", listPaths(outside, ""), listPaths(t.Owns, "nothing"))
	// Outside git there is nothing to merge, so only `owns` needs a measurement.
	case !out.Measured && s.meta.Checkout == "" && t.Owns != nil:
		m = blocked(contracts.Unmeasured, "it has `owns`, and outside a git repository no change can be measured")
	case !out.Measured && s.meta.Checkout != "":
		m = blocked(contracts.Unmeasured, "git could not measure all that it changed; `delegate collect %s` says why", a.RunID)
	case out.Shortfall != nil:
		m = blocked(contracts.NotAccepted, "%s", out.Shortfall.Reason)
	default:
		return contracts.Mark{State: contracts.TaskCompleted, RunID: a.RunID}
	}
	m.Detail, m.RunID = m.Detail+s.editsStay(a), a.RunID
	return m
}

// Rejection says why the work of a successful attempt was thrown out, or is empty.
// A candidate that only lost its race was not.
func (f *Flow) Rejection(runID string) string {
	a := f.byRun[runID]
	if a == nil || a.live() || a.task == f.final {
		return ""
	}
	verdict := a.verdict
	// A race that no candidate won may wait at a gate, undecided.
	if verdict == nil && !a.task.completed() && f.byName[a.task.Name] == a.task {
		verdict = new(f.againstOthers(a))
	}
	for _, m := range []*contracts.Mark{new(f.mergeGate(a)), verdict} {
		if m != nil && m.State == contracts.TaskBlocked {
			return fmt.Sprintf("it did not pass the merge gate (%s): %s", m.Reason, m.Detail)
		}
	}
	if m := a.task.mark; m != nil && m.ByHand {
		return fmt.Sprintf("it is an attempt at %s, which was set to %s", a.task.Name, describeState(*m))
	}
	return ""
}

// againstOthers completes a task unless one that is not ordered with it, and has
// completed already, changed the same paths.
func (s *state) againstOthers(a *attempt) contracts.Mark {
	completed := contracts.Mark{State: contracts.TaskCompleted, RunID: a.RunID}
	if len(a.outcome.Paths) == 0 {
		return completed
	}
	seen := make([]bool, len(s.tasks))
	for _, ordered := range append(s.ancestors(a.task, a.Without), s.outdatedBy(a.task)...) {
		seen[ordered.index] = true
	}
	mine := newPathSet(a.outcome.Paths)
	for _, other := range s.order {
		won := s.winner(other)
		if won == nil || seen[other.index] {
			continue
		}
		if both := mine.clashes(won.outcome.Paths); len(both) > 0 {
			m := blocked(contracts.OwnershipConflict, "it changed %s, as did %s, which finished first; neither needs the other", listPaths(both, ""), other.Name)
			m.Detail, m.RunID = m.Detail+s.editsStay(a), a.RunID
			return m
		}
	}
	return completed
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

func (s *state) editsStay(a *attempt) string {
	if !s.shared() || len(a.outcome.Paths) == 0 {
		return ""
	}
	return "; its edits stay in the shared tree: " + listPaths(a.outcome.Paths, "")
}

func listPaths(paths []string, none string) string {
	const most = 10
	switch {
	case len(paths) == 0:
		return none
	case len(paths) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}
