package flow

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/run"
)

// measure widens a result to the attempts whose work is still under it: the
// ones that it went on from, or in a shared tree all of the task's.
func (f *Flow) measure(ctx context.Context, a *engine.Attempt, r *contracts.AttemptResult) (err error) {
	earlier := f.state.Previous(&a.Dispatch)
	continues := earlier != nil && !earlier.Live() && (a.InPlace || f.state.Shared())
	if f.Meta.Checkout == "" || !continues && len(r.Brought) == 0 && (!a.Task.Race || len(r.Paths) == 0) {
		if a.Task.Race && r.Measured {
			r.Lines = new(0)
		}
		return nil
	}
	// A patch that cannot be read is a gap in the measurement, not a fault of the flow.
	load := func(store string, of *contracts.AttemptResult) change.Set {
		if !hasPatch(of) {
			return change.Set{}
		}
		set, err := change.Load(store)
		r.Measured = r.Measured && err == nil
		return set
	}
	set := load(run.PatchStore(f.runFolder(a)), r)
	if continues {
		before := load(f.patchOf(earlier), earlier.Result)
		if !a.InPlace {
			before = stillInTree(ctx, before, f.Meta.Checkout, r.Paths)
		} else if earlier.Result.Launched && !earlier.Result.Measured {
			r.Measured = false
		}
		if set, err = change.Compose(ctx, before, set); err != nil {
			return err
		}
		r.Composed = true
		r.Brought = engine.Distinct(slices.Concat(r.Brought, earlier.Result.Brought))
		if err := set.Save(f.Path(patchesDir + "/" + a.RunID)); err != nil {
			return err
		}
	}
	// A task answers for all that its patch holds, except what checks wrote.
	set = set.Only(func(c change.File) bool { return !c.Derived })
	if continues || r.Measured {
		r.Paths = set.Paths()
	}
	if continues {
		r.Changes = describe(ctx, set, r, earlier.Result)
	}
	if !a.Task.Race {
		return nil
	}
	added, removed, err := set.Lines(ctx)
	// A binary file has no lines, yet changing one is not nothing.
	r.Lines = new(cmp.Or(added+removed, len(r.Paths)))
	return err
}

// describe lists a joined patch, whose test side is what any of its runs found. It is nil if git cannot count the lines.
func describe(ctx context.Context, set change.Set, parts ...*contracts.AttemptResult) []contracts.FileChange {
	tests := map[string]bool{}
	for _, r := range parts {
		proof := contracts.Value(r.Proof)
		for _, path := range slices.Concat(proof.ChangedTests, proof.DeletedTests) {
			tests[path] = true
		}
		for _, file := range r.Changes {
			tests[file.Path] = tests[file.Path] || file.Test
		}
	}
	files, _ := set.Files(ctx)
	for i, file := range files {
		files[i].Test = tests[file.Path] || tests[file.From]
	}
	return files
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

func hasPatch(r *contracts.AttemptResult) bool { return len(r.Paths)+len(r.Brought) > 0 }

// patchOf is where an attempt's patch is, joined with those of the attempts that it went on from.
func (f *Flow) patchOf(a *engine.Attempt) string {
	if a.Result.Composed {
		return f.Path(patchesDir + "/" + a.RunID)
	}
	return run.PatchStore(f.runFolder(a))
}

// patchesBefore returns where the patches are that a task starts from, in order.
func (f *Flow) patchesBefore(t *engine.Task, without []string) (stores []string) {
	for _, earlier := range f.state.Ancestors(t, without) {
		won := f.state.Winner(earlier)
		if won != nil && hasPatch(won.Result) {
			stores = append(stores, f.patchOf(won))
		}
	}
	return stores
}

// compose joins stored patches. One that is gone or damaged is a refusal, since
// trying again would not help.
func compose(ctx context.Context, stores []string) (set change.Set, err error) {
	sets := make([]change.Set, len(stores))
	for i, store := range stores {
		sets[i], err = change.Load(store)
		if transient(err) {
			return set, fmt.Errorf("reading the patch in %s: %w", store, err)
		} else if err != nil {
			return set, contracts.Refusef("the patch in %s is gone or damaged (%v)", store, err)
		}
	}
	return change.Compose(ctx, sets...)
}

// saveMerged stores the completed tasks' patches as one, with what the flow's own
// checks wrote, and gives the flow's last entry its paths.
func (f *Flow) saveMerged(ctx context.Context, end *contracts.FlowEntry) error {
	stores := f.patchesBefore(f.state.Final, nil)
	checks := f.state.Final.Latest()
	if checks != nil && len(contracts.Value(checks.Result).Brought) > 0 {
		stores = append(stores, f.patchOf(checks))
	}
	merged, err := compose(ctx, stores)
	if err == nil {
		err = merged.Save(f.Path(journal.GitDir))
	}
	end.Paths = merged.Paths()
	if err == nil {
		end.Changes = describe(ctx, merged, f.mergedResults()...)
	}
	if !contracts.Is[contracts.BadInput](err) {
		return err
	}
	end.Status, end.Detail = contracts.Failed, "the tasks' work cannot be merged: "+err.Error()
	// The paths keep prune from the work that is left, and an earlier end's patch must not pass for this one's.
	end.Paths = f.state.Paths()
	return os.RemoveAll(f.Path(journal.GitDir))
}

// mergedResults returns the results of the work that the flow's own checks see, and of those checks.
func (f *Flow) mergedResults() (results []*contracts.AttemptResult) {
	for _, a := range append(f.state.MergedWork(), f.state.Final.Latest()) {
		if a != nil && !a.Live() {
			results = append(results, a.Result)
		}
	}
	return results
}

// Changes returns the merged patch of a finished flow's completed tasks.
func (f *Flow) Changes() (change.Set, error) {
	if f.Meta.Checkout == "" {
		return change.Set{}, contracts.Refusef("%s has no patch: it did not run in a git repository", f.ID())
	}
	return change.Load(f.Path(journal.GitDir))
}
