package finished

import (
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status"
	"delegate/status/gitstate/git"
	"delegate/supervisor/run"
	"delegate/supervisor/space/apply"
)

// ApplyOptions are the flags of `apply`.
type ApplyOptions struct {
	Check, Force, Undo, Revert bool
	// AllowTestChanges accepts work that failed only the tests as they were.
	AllowTestChanges bool
	// Cwd is a folder of the checkout to write to, if not the one that the work came from.
	Cwd string
	// Version, if set, refuses any other version of the work.
	Version string
}

// FailedOnlyOriginalTests reports whether --allow-test-changes would have had the work accepted.
func (w *Work) FailedOnlyOriginalTests() bool {
	r := w.Run
	if w.FlowHandle != nil {
		// The last run is that of the checks on the merged result.
		runs := w.Runs()
		failed := status.FailedOriginalTests(w.Flow)
		if w.Item != nil {
			failed = contracts.Value(w.Item.Reason) == string(contracts.ByOriginalTests)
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

// Refuse is the error for work that `apply` takes only by force.
func (w *Work) Refuse(why string) error {
	return contracts.Errorf[contracts.Rejected]("%s %s. Nothing was applied; review it with `delegate diff %[1]s --cumulative`, "+
		"then add --force", w.ID, why)
}

// Review refuses work that must not go into the checkout, adds the warnings for
// work that may, and returns the paths that are to stay as the user has them.
func (w *Work) Review(ctx context.Context, applied *contracts.Applied, o ApplyOptions) (held []git.Name, err error) {
	checkout, err := apply.Locate(applied.Checkout)
	if err != nil {
		return nil, err
	}
	if same, err := w.cameFrom(ctx, checkout, o.Cwd == ""); err != nil {
		return nil, err
	} else if !same && (o.Cwd == "" || !o.Force) {
		return nil, contracts.Refusef("%s is not the repository that %s came from; name a checkout of that one with --cwd, "+
			"or any other with --cwd and --force", checkout.Root, w.ID)
	}
	if err := w.checkBeside(ctx, checkout.Root, o); err != nil {
		return nil, err
	}
	runs := w.Runs()
	objections, warnings := w.againstOtherRuns(ctx, runs, o)
	if _, left := w.Writable(); len(left) > 0 {
		objections = append(objections, "changes "+git.Some(left...)+" in a repository that was given as :ro, where `apply` never writes")
	}
	if len(objections) > 0 && !o.Force {
		return nil, w.Refuse(strings.Join(objections, ", and "))
	}
	for _, objection := range objections {
		warnings = append(warnings, "it "+objection)
	}
	if note := status.TestsNote(status.Work{Run: w.Run, Flow: w.Flow}); note != "" {
		warnings = append(warnings, note)
	}
	if it := w.Item; it != nil && !it.Accepted && !it.Reviewed && w.hasReviewer() {
		warnings = append(warnings, "this version has not been reviewed")
	}
	for _, r := range runs {
		warnings = append(warnings, r.Warnings...)
	}
	if held, err = w.Destroyed(ctx, checkout); err != nil {
		return nil, err
	} else if len(held) > 0 && o.Force {
		warnings = append(warnings, "it deletes or reverts what you had not committed in "+git.Some(held...)+"; `delegate apply "+w.ID+
			" --revert` brings that back")
		held = nil
	} else if len(held) > 0 {
		applied.Held = git.Report(held)
		warnings = append(warnings, HeldWarning(held))
	}
	for _, repo := range w.AllRepos() {
		warnings = append(warnings, git.SaidOf(git.Name(repo.Prefix), w.moved(ctx, checkout.Root, repo, runs))...)
	}
	for _, warning := range warnings {
		if !slices.Contains(applied.Warnings, warning) {
			applied.Warnings = append(applied.Warnings, warning)
		}
	}
	return held, nil
}

// cameFrom reports whether a checkout is of the repository that the work was done in.
func (w *Work) cameFrom(ctx context.Context, checkout git.Checkout, byDefault bool) (bool, error) {
	// Once the checkout's own .git is gone, its path lies in whichever repository is around it.
	if byDefault && checkout.Root != disk.RealPath(w.Origin) {
		return false, nil
	}
	if w.Base != "" {
		if commit, err := checkout.Commit(ctx, w.Base); err != nil || commit != "" {
			return err == nil, err
		}
	}
	runs := w.Runs()
	if len(runs) == 0 {
		return true, nil
	}
	// A clone, or a repository that was moved, has the same first commit in another git folder.
	was, is := contracts.Value(runs[0].RepoID), git.Identity(ctx, checkout.Root)
	root := was[strings.LastIndexByte(was, '|')+1:]
	if root != "" && strings.HasSuffix(is, "|"+root) {
		return true, nil
	} else if w.Base == "" {
		return git.SameRepository(was, is), nil
	}
	return root == "" && was == is, nil
}

// SetApplied notes whether the work is in the user's tree. The files are written by now, so a failure is a warning.
func (w *Work) SetApplied(ctx context.Context, applied *contracts.Applied, in bool) {
	ctx = context.WithoutCancel(ctx)
	var err error
	switch {
	case w.Item != nil && in:
		err = w.FlowHandle.SetTaken(ctx, w.Item.Name, contracts.Value(w.Item.RunID), contracts.ItemApplied, "")
	case w.Item != nil:
		err = w.FlowHandle.SetTaken(ctx, w.Item.Name, contracts.Value(w.Item.RunID), "", "")
	case w.FlowHandle != nil:
		err = w.FlowHandle.SetApplied(ctx, in)
	default:
		err = w.RunHandle.SetApplied(ctx, in)
		if err == nil && in {
			err = run.RememberDiscarded(w.Store.Folder(w.RunHandle.ID()), false)
		}
	}
	if !in {
		_ = journal.WriteDurably(w.Store.Reverted(), nil) // Without it, an open page is a minute late.
	}
	if err != nil {
		applied.Warnings = append(applied.Warnings, "the files were written, but that could not be noted: "+err.Error())
	}
}

func (w *Work) hasReviewer() bool {
	reviews := func(t contracts.Task) bool { return t.Item == w.Item.Name && t.Reviews != "" }
	return slices.ContainsFunc(w.FlowHandle.Meta.Plan.Tasks, reviews)
}
