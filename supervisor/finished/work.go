// Package finished has the work of a run, a flow or an item that has ended, as something to diff, apply, land or go on with.
package finished

import (
	"cmp"
	"context"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow"
	"delegate/supervisor/run"
	"delegate/supervisor/run/steer"
)

// Work is a finished run, flow or item.
type Work struct {
	status.Work
	Store journal.Store
	// Open finds one of the store's runs.
	Open func(id string) (run.Handle, error)
	ID   string
	// One of RunHandle and FlowHandle is set.
	RunHandle  run.Handle
	FlowHandle *flow.Flow
	// Item is set if the work is one of that flow's items.
	Item *contracts.ItemReport
	// Origin is the checkout that it came from. Base is the commit that it started from, unless it worked in place.
	Origin, Base string
	// Repos has the further repositories, with the commit that it started from in each.
	Repos []contracts.Repo
	// Set is all of its work, once Load has been called.
	Set *change.Set
}

// Load reads all of the work into Set.
func (w *Work) Load(ctx context.Context) (err error) {
	var set change.Set
	switch {
	case w.Item != nil && w.Item.RunID != nil:
		// The item may have gone on since it was judged.
		set, err = w.FlowHandle.AttemptChanges(ctx, *w.Item.RunID)
	case w.Item != nil:
	case w.FlowHandle != nil:
		set, err = w.FlowHandle.Changes(ctx)
	case w.Run.Space == nil:
		set, err = w.SteeredChanges(ctx)
	default:
		set, err = w.RunHandle.Changes(ctx, true)
	}
	if err == nil {
		w.Set = &set
	}
	return err
}

// Runs returns, oldest first, the results of the runs whose work this is, as far as they are still stored.
func (w *Work) Runs() (results []*contracts.Result) {
	var ids []string
	if w.Item != nil {
		ids = []string{contracts.Value(w.Item.RunID)}
	} else if w.FlowHandle != nil {
		for _, t := range w.Flow.Tasks {
			if t.State == contracts.TaskCompleted && t.RunID != nil {
				ids = append(ids, *t.RunID)
			}
		}
		ids = append(ids, contracts.Value(w.Flow.VerifyRunID))
	} else {
		ids = append(run.EarlierIDs(w.Store.Folder(w.ID)), w.ID)
	}
	for _, id := range ids {
		if stored, err := run.ReadResult(w.Store.Folder(id)); err == nil && id != "" {
			results = append(results, &stored.Result)
		}
	}
	return results
}

// SteeredChanges returns a run's change, together with those of the runs that were steered into it.
func (w *Work) SteeredChanges(ctx context.Context) (change.Set, error) {
	own, err := w.RunHandle.Changes(ctx, false)
	before := steer.Before(w.Store.Folder(w.ID))
	if err != nil || len(before) == 0 {
		return own, err
	}
	sets := make([]change.Set, len(before))
	for i, folder := range before {
		h, err := run.Open(folder)
		if err != nil {
			return own, err
		}
		if sets[i], err = h.Changes(ctx, false); err != nil {
			return own, err
		}
	}
	return change.Compose(ctx, append(sets, own)...)
}

// TestSide keeps the paths that any of the work's runs found on the test side.
func (w *Work) TestSide(set change.Set) change.Set {
	tests := map[string]bool{}
	for _, file := range contracts.Value(w.Item).Changes {
		tests[file.Path], tests[file.From] = file.Test, file.Test
	}
	for _, r := range w.Runs() {
		proof := contracts.Value(r.Proof)
		for _, path := range slices.Concat(proof.ChangedTests, proof.DeletedTests) {
			tests[path] = true
		}
		for _, file := range r.Changes {
			if file.Test {
				tests[file.Path], tests[file.From] = true, true
			}
		}
	}
	return set.Only(func(c change.File) bool { return tests[c.Path.Reported()] })
}

// Destroyed names the paths at which the work deletes or reverts what the user had not committed when it began.
func (w *Work) Destroyed(ctx context.Context, first git.Checkout) (paths []git.Name, err error) {
	for _, repo := range w.AllRepos() {
		prefix := git.Name(repo.Prefix)
		part := w.Set.In(prefix)
		checkout, there := git.At(repo.From(first.Root))
		if !there || repo.Base == "" || repo.ReadOnly || len(part.Changes) == 0 {
			continue
		}
		commits, err := checkout.Resolve(ctx, w.baseOf(repo), "HEAD")
		if err != nil {
			return nil, err
		} else if cmp.Or(commits...) == "" {
			continue
		}
		found, err := gitstate.Destroyed(ctx, checkout, part, cmp.Or(commits...))
		if err != nil {
			return nil, err
		}
		paths = append(paths, git.NamesAt(prefix, found)...)
	}
	return paths, nil
}

// HeldWarning tells of the paths that Destroyed names.
func HeldWarning(held []git.Name) string {
	return "the work deletes or reverts what you had not committed in " + git.Some(held...) +
		"; `apply` leaves that as you have it, unless you add --force"
}
