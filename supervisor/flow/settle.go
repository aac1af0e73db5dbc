package flow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/status/gitstate/change"
	"delegate/supervisor/local"
	"delegate/supervisor/run"
)

// attemptRun is what a flow does with the run behind an attempt.
type attemptRun interface {
	Collect(ctx context.Context, wait bool) (*status.Stored, error)
	Await(ctx context.Context) error
	Cancel(ctx context.Context) error
}

func openRun(folder journal.Folder) (attemptRun, error) {
	r, err := local.Open(folder)
	if err != nil {
		if away := OpenRemote(folder); away != nil {
			return away, nil
		}
	}
	return r, err
}

// collectLost publishes the attempts that are lost. That can take seconds, so it
// is done before the lock is taken. One that fails is tried again next time.
func (f *Flow) collectLost(ctx context.Context) {
	if !f.reached {
		f.reachHosts(ctx)
	}
	for _, a := range f.live() {
		folder := f.Store().Folder(a.RunID)
		if a.Host != "" || journal.Held(folder.Path(journal.AliveLock)) || folder.Has(journal.ResultFile) {
			continue
		}
		if r, err := openRun(folder); err == nil {
			_, _ = r.Collect(ctx, false)
		}
	}
}

// settleOne journals the outcome of the attempt that finished first, if any has.
// It needs the lock.
func (f *Flow) settleOne(ctx context.Context) (settled bool, err error) {
	var first *attempt
	var result *contracts.Result
	for _, a := range f.live() {
		folder := f.Store().Folder(a.RunID)
		// Runs are started under the lock, so whoever was starting this one has died.
		if !journal.Exists(string(folder)) {
			return true, f.commit(contracts.FlowEntry{Step: contracts.Voided, RunID: a.RunID, Detail: "its run was never created"})
		} else if journal.Held(folder.Path(journal.AliveLock)) && !folder.Has(journal.ResultFile) {
			continue
		}
		stored, err := loadResult(folder)
		if err != nil {
			return false, err
		} else if stored == nil {
			continue
		}
		if first == nil || stored.EndedAt.Before(result.EndedAt.Time) {
			first, result = a, &stored.Result
		}
	}
	if first == nil {
		return false, nil
	}
	// Its last words come before the news of its end.
	if err := f.takeInOutbox(first); err != nil {
		return false, err
	}
	launched := result.PermissionModeApplied != nil
	if !launched && result.Provenance.Primary == contracts.BySupervisorLost && f.scheduled() {
		return true, f.commit(contracts.FlowEntry{Step: contracts.Voided, RunID: first.RunID, Detail: result.StatusReason})
	}
	out := &contracts.Outcome{
		Status: result.Status, Primary: result.Provenance.Primary, StatusReason: result.StatusReason, FailureKind: result.FailureKind,
		Summary: result.Summary, Output: result.Output, Verify: result.Verify,
		Paths: result.DirtyPathsChanged, Measured: result.CoverageComplete, BrokeReadOnly: contracts.Value(result.ReadOnlyViolation),
		SpendingCap: result.SpendingCap, Launched: launched, Resumable: launched && result.SessionID != nil,
		Usage: contracts.Usage{Tokens: result.Tokens, CostUSD: result.CostUSD}, DurationMS: result.DurationMS,
	}
	if out.Brought = result.BroughtAlong; result.Status == contracts.Successful {
		out.Shortfall = status.Accept(result)
	}
	if len(out.Summary) > maxSummary {
		out.Summary = plaintext.OneLine(out.Summary, maxSummary)
	}
	if !result.HasOutput() {
		out.Output = nil
	}
	if err := f.measure(ctx, first, out); err != nil {
		return false, fmt.Errorf("settling %s: %w", first.RunID, err)
	}
	return true, f.commit(contracts.FlowEntry{Step: contracts.Settled, Task: first.task.Name, RunID: first.RunID, Outcome: out})
}

// loadResult returns a run's result, or nil while it has none. A damaged run
// never will, so it counts as failed, and as having done unknown things.
func loadResult(folder journal.Folder) (stored *status.Stored, err error) {
	if folder.Has(journal.ResultFile) {
		stored, err = run.ReadResult(folder)
	} else {
		_, err = openRun(folder)
	}
	if err == nil || passing(err) || contracts.Is[contracts.NewerFormat](err) {
		return stored, err
	}
	stored = &status.Stored{}
	stored.Status, stored.Provenance.Primary, stored.StatusReason = contracts.Failed, contracts.ByParseError, err.Error()
	stored.PermissionModeApplied, stored.Tokens.Fidelity = new("unknown"), contracts.Unavailable
	return stored, nil
}

const maxSummary = 4000

// measure widens an outcome to the attempts whose work is still under it: the
// ones that it went on from, or in a shared tree all of the task's.
func (f *Flow) measure(ctx context.Context, a *attempt, out *contracts.Outcome) error {
	earlier := f.byRun[contracts.Value(a.RetryOf)]
	continues := earlier != nil && !earlier.live() && (a.InPlace || f.shared())
	if f.Meta.Checkout == "" || !continues && len(out.Brought) == 0 && (!a.task.Race || len(out.Paths) == 0) {
		if a.task.Race && out.Measured {
			out.Lines = new(0)
		}
		return nil
	}
	// A set that cannot be read is a gap in the measurement, not a fault of the flow.
	load := func(store string, paths []string) change.Set {
		if len(paths) == 0 {
			return change.Set{}
		}
		set, err := change.Load(store)
		out.Measured = out.Measured && err == nil
		return set
	}
	set := load(f.Store().Folder(a.RunID).Path(journal.GitDir), slices.Concat(out.Paths, out.Brought))
	if continues {
		before := load(f.storeOf(earlier), slices.Concat(earlier.outcome.Paths, earlier.outcome.Brought))
		if !a.InPlace {
			before = stillInTree(ctx, before, f.Meta.Checkout, out.Paths)
		} else if earlier.outcome.Launched && !earlier.outcome.Measured {
			out.Measured = false
		}
		var err error
		if set, err = change.Compose(ctx, before, set); err != nil {
			return err
		}
		out.Composed = true
		out.Brought = distinct(slices.Concat(out.Brought, earlier.outcome.Brought))
		if err := set.Save(f.Path(patchesDir + "/" + a.RunID)); err != nil {
			return err
		}
	}
	// A task answers for all that its patch holds, but for what checks wrote.
	set = set.Only(func(c change.File) bool { return !c.Derived })
	if continues || out.Measured {
		out.Paths = set.Paths()
	}
	if a.task.Race {
		added, removed, err := set.Lines(ctx)
		// A binary file has no lines, yet changing one is not nothing.
		out.Lines = new(cmp.Or(added+removed, len(out.Paths)))
		return err
	}
	return nil
}

// stillInTree drops from an earlier round's changes those that the user has since
// taken back, unless the new attempt changed the path too.
func stillInTree(ctx context.Context, set change.Set, root string, changedAgain []string) change.Set {
	tree := change.NewTree(root)
	set.Changes = slices.DeleteFunc(slices.Clone(set.Changes), func(c change.File) bool {
		now, err := tree.Read(ctx, c.Path)
		undone := err == nil && (now.Same(c.Before) || !now.Exists() && !c.Before.Exists())
		return undone && !slices.Contains(changedAgain, c.Path.Reported())
	})
	return set
}
