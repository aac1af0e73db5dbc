package fold

import (
	"slices"

	"delegate/contracts"
)

// Live reports whether the attempt's result has yet to be recorded.
func (a *Attempt) Live() bool { return a.Result == nil }

// Interrupted reports whether an attempt was stopped from outside, so that it says nothing of the work.
func (a *Attempt) Interrupted() bool {
	r := a.Result
	return r == nil || !r.Launched || r.Primary == contracts.ByRelayAborted || r.Primary == contracts.BySupervisorLost ||
		r.Primary.CutOff() || AtLimit(r) || contracts.Value(r.FailureKind) == contracts.FailAuth
}

// Overtaken reports whether a later attempt has worked in its space and session, so that only its patch can be gone on from.
func (a *Attempt) Overtaken() bool {
	return slices.ContainsFunc(a.Task.Attempts, func(later *Attempt) bool {
		return later.InPlace && contracts.Value(later.RetryOf) == a.RunID && contracts.Value(later.Result).Launched
	})
}

// Session returns the attempt whose session goes on after a: itself, unless it only checked a person's edits.
func (h *History) Session(a *Attempt) *Attempt {
	for a.Cause == contracts.ForEdit && a.InPlace {
		a = h.Previous(&a.Dispatch)
	}
	return a
}

func FailedCheck(r *contracts.AttemptResult) bool {
	return r.Primary == contracts.ByVerifyFailed || r.Primary == contracts.ByTestsNotRun || r.Primary == contracts.ByOriginalTests
}

// FailedCheck returns the last attempt before d that failed a check or its proof, or nil. A success ends the search.
func (h *History) FailedCheck(d *contracts.Dispatch) *Attempt {
	for a := h.Previous(d); a != nil && !a.Live() && a.Result.Status != contracts.Successful; a = h.Previous(&a.Dispatch) {
		if FailedCheck(a.Result) {
			return a
		}
	}
	return nil
}

// MergedWork returns the attempts whose work the flow's own checks see, oldest first. A shared
// tree also holds that of tasks which failed. An attempt's work covers its task's earlier ones.
func (h *History) MergedWork() (work []*Attempt) {
	seen := map[*Task]bool{h.Final: true}
	for _, a := range slices.Backward(h.Attempts) {
		if !a.Live() && !seen[a.Task] && (h.Shared() || h.Won(a)) {
			seen[a.Task] = true
			work = append(work, a)
		}
	}
	slices.Reverse(work)
	return work
}

func AtLimit(r *contracts.AttemptResult) bool {
	kind := contracts.Value(r.FailureKind)
	return kind == contracts.FailQuota || kind == contracts.FailRateLimit
}

// LastRun returns the id of a candidate's last attempt, of any round.
func (t *Task) LastRun(candidate int) *string {
	for _, a := range slices.Backward(t.Attempts) {
		if a.Candidate == candidate {
			return &a.RunID
		}
	}
	return nil
}

// InRace returns the candidates that still count. Only a race has a second, and once it is won only the winner goes on.
func (t *Task) InRace() (candidates []int) {
	for i := range t.Agents {
		if t.Only == 0 || t.Only == i+1 {
			candidates = append(candidates, i+1)
		}
	}
	return candidates
}
