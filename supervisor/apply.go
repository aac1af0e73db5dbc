package supervisor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/status"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
)

// ApplyOptions are the flags of `apply`.
type ApplyOptions struct {
	Check, Force, Undo, Revert bool
	// AllowTestChanges accepts work that failed only the tests as they were.
	AllowTestChanges bool
	// Cwd is a folder of the checkout to write to, if not the one that the work came from.
	Cwd string
}

// Apply brings a run's cumulative work, or a flow's merged work, into the user's working tree, or
// takes it out again. On a conflict it returns both the report and an error.
func (d *Service) Apply(ctx context.Context, id string, o ApplyOptions) (*contracts.Applied, error) {
	id = d.Latest(id)
	applied := &contracts.Applied{
		ID: id, Checkout: o.Cwd, Check: o.Check, Undo: o.Undo, Revert: o.Revert,
		Gaps: []string{}, Held: []string{}, Warnings: []string{},
	}
	switch {
	case o.Undo && o.Check:
		return nil, contracts.Refusef("--undo writes and --check does not; drop one")
	case o.Undo && o.Revert:
		return nil, contracts.Refusef("--undo takes back a killed apply, and --revert a finished one too; drop --undo")
	case o.Undo || o.Revert:
		return d.takeBack(ctx, applied, o)
	}
	w, err := d.work(ctx, id)
	if err != nil {
		return nil, err
	}
	switch onlyTests := w.failedOnlyOriginalTests(); {
	case w.item == nil && len(contracts.Value(w.Flow).Items) > 0:
		return nil, w.load(ctx) // It says which item to name.
	case w.Shortfall == "" || o.Force || onlyTests && o.AllowTestChanges:
	case onlyTests:
		return nil, contracts.Errorf[contracts.Rejected]("%s passes its checks only with its changes to the tests. Nothing was applied; "+
			"review those with `delegate diff %[1]s --cumulative --tests`, then add --allow-test-changes", id)
	default:
		return nil, w.refuse("is not accepted: " + w.Shortfall)
	}
	if err := d.CheckEdits(ctx, id); err != nil && !o.Force {
		return nil, err
	} else if err != nil {
		applied.Warnings = append(applied.Warnings, err.Error())
	}
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	applied.Checkout = cmp.Or(o.Cwd, w.origin)
	held, err := w.review(ctx, applied, o)
	if err != nil {
		return nil, err
	}
	applied.Gaps = append(applied.Gaps, w.set.Gaps...)
	applied.Empty = len(w.set.Paths()) == 0
	done, err := apply.Apply(ctx, id, w.set.Without(held), applied.Checkout, o.Check)
	// A file that was held back may have the only copy of the agent's edit to it.
	edited := slices.ContainsFunc(held, func(path git.Name) bool {
		c, _ := w.set.Find(path)
		return c.After.Exists()
	})
	if err == nil && !o.Check && !edited {
		w.setApplied(ctx, applied, true)
	}
	return report(applied, done, err)
}

// failedOnlyOriginalTests reports whether --allow-test-changes would have had the work accepted.
func (w *work) failedOnlyOriginalTests() bool {
	r := w.Run
	if w.flow != nil {
		// The last run is that of the checks on the merged result.
		runs := w.runs()
		failed := status.FailedOriginalTests(w.Flow)
		if w.item != nil {
			failed = contracts.Value(w.item.Reason) == string(contracts.ByOriginalTests)
		}
		if len(runs) == 0 || !failed {
			return false
		}
		r = runs[len(runs)-1]
	} else if r.FlowID != nil {
		return false // It has not been through the merge gate.
	}
	return r.Provenance.Primary == contracts.ByOriginalTests && status.Accept(status.AllowingTestChanges(*r)) == nil
}

func (w *work) refuse(why string) error {
	return contracts.Errorf[contracts.Rejected]("%s %s. Nothing was applied; review it with `delegate diff %[1]s --cumulative`, "+
		"then add --force", w.id, why)
}

// review refuses work that must not go into the checkout, adds the warnings for
// work that may, and returns the paths that are to stay as the user has them.
func (w *work) review(ctx context.Context, applied *contracts.Applied, o ApplyOptions) (held []git.Name, err error) {
	checkout, err := apply.Locate(applied.Checkout)
	if err != nil {
		return nil, err
	}
	if same, err := w.cameFrom(ctx, checkout, o.Cwd == ""); err != nil {
		return nil, err
	} else if !same && (o.Cwd == "" || !o.Force) {
		return nil, contracts.Refusef("%s is not the repository that %s came from; name a checkout of that one with --cwd, "+
			"or any other with --cwd and --force", checkout.Root, w.id)
	}
	runs := w.runs()
	objections, warnings := w.againstOtherRuns(ctx, runs, o)
	if len(objections) > 0 && !o.Force {
		return nil, w.refuse(strings.Join(objections, ", and "))
	}
	for _, objection := range objections {
		warnings = append(warnings, "it "+objection)
	}
	if note := status.TestsNote(status.Work{Run: w.Run, Flow: w.Flow}); note != "" {
		warnings = append(warnings, note)
	}
	if it := w.item; it != nil && !it.Accepted && !it.Reviewed && w.hasReviewer() {
		warnings = append(warnings, "this version has not been reviewed")
	}
	for _, r := range runs {
		warnings = append(warnings, r.Warnings...)
	}
	if held, err = w.destroyed(ctx, checkout); err != nil {
		return nil, err
	} else if len(held) > 0 && o.Force {
		warnings = append(warnings, "it deletes or reverts what you had not committed in "+git.Some(held...)+"; `delegate apply "+w.id+
			" --revert` brings that back")
		held = nil
	} else if len(held) > 0 {
		applied.Held = git.Report(held)
		warnings = append(warnings, heldWarning(held))
	}
	for _, warning := range append(warnings, w.moved(ctx, checkout, runs)...) {
		if !slices.Contains(applied.Warnings, warning) {
			applied.Warnings = append(applied.Warnings, warning)
		}
	}
	return held, nil
}

// cameFrom reports whether a checkout is of the repository that the work was done in.
func (w *work) cameFrom(ctx context.Context, checkout git.Checkout, byDefault bool) (bool, error) {
	// Once the checkout's own .git is gone, its path lies in whichever repository is around it.
	if byDefault && checkout.Root != disk.RealPath(w.origin) {
		return false, nil
	}
	if w.base != "" {
		if commit, err := checkout.Commit(ctx, w.base); err != nil || commit != "" {
			return err == nil, err
		}
	}
	runs := w.runs()
	if len(runs) == 0 {
		return true, nil
	}
	// A clone, or a repository that was moved, has the same first commit in another git folder.
	was, is := contracts.Value(runs[0].RepoID), git.Identity(ctx, checkout.Root)
	root := was[strings.LastIndexByte(was, '|')+1:]
	if root != "" && strings.HasSuffix(is, "|"+root) {
		return true, nil
	} else if w.base == "" {
		return git.SameRepository(was, is), nil
	}
	return root == "" && was == is, nil
}

// setApplied notes whether the work is in the user's tree. The files are written by now, so a failure is a warning.
func (w *work) setApplied(ctx context.Context, applied *contracts.Applied, in bool) {
	ctx = context.WithoutCancel(ctx)
	var err error
	switch {
	case w.item != nil && in:
		err = w.flow.SetTaken(ctx, w.item.Name, contracts.Value(w.item.RunID), contracts.ItemApplied, "")
	case w.item != nil:
		err = w.flow.SetTaken(ctx, w.item.Name, contracts.Value(w.item.RunID), "", "")
	case w.flow != nil:
		err = w.flow.SetApplied(ctx, in)
	default:
		err = w.run.SetApplied(ctx, in)
	}
	if err != nil {
		applied.Warnings = append(applied.Warnings, "the files were written, but that could not be noted: "+err.Error())
	}
}

// takeBack is --undo and --revert. Both work from the backup, so also once the run has been pruned.
func (d *Service) takeBack(ctx context.Context, applied *contracts.Applied, o ApplyOptions) (*contracts.Applied, error) {
	last, err := apply.AppliedTo(applied.ID)
	if err != nil {
		return nil, err
	}
	w, gone := d.work(ctx, applied.ID)
	if gone != nil && last == "" {
		return nil, gone
	} else if gone == nil {
		last = cmp.Or(last, w.origin)
	}
	applied.Checkout = cmp.Or(o.Cwd, last)
	if o.Undo {
		var set change.Set
		if gone == nil && w.load(ctx) == nil {
			set = *w.set
		}
		done, err := apply.Undo(ctx, applied.ID, set, applied.Checkout)
		return report(applied, done, err)
	}
	done, found, err := apply.Revert(ctx, applied.ID, applied.Checkout, o.Check, o.Force)
	if err == nil && !found {
		err = contracts.Errorf[contracts.Rejected]("there is no apply of %s to revert in %s: it was never applied there, "+
			"was reverted already, or is over 30 days old", applied.ID, applied.Checkout)
	}
	if err == nil && gone == nil && !o.Check {
		w.setApplied(ctx, applied, false)
	}
	return report(applied, done, err)
}

func report(applied *contracts.Applied, done apply.Report, err error) (*contracts.Applied, error) {
	if err != nil && len(done.Conflicts) == 0 {
		return nil, err
	}
	applied.Changed, applied.Conflicts = append([]string{}, done.Changed...), append([]string{}, done.Conflicts...)
	applied.Kept = append([]string{}, done.Kept...)
	applied.Interrupted = done.Interrupted
	applied.Warnings = append(applied.Warnings, done.Warnings...)
	return applied, err
}
