// Package patches keeps the patches of a flow: each attempt's, joined with the work that it went on from, and the merged one.
package patches

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/run"
	"delegate/supervisor/space/apply"
)

// Dir is the folder, in a flow's, of the patches that are no single run's.
const Dir = "patches"

// Store is a flow's folder, with the state that says what is in it.
type Store struct {
	journal.Folder
	State *engine.State
}

func (f Store) own(a *fold.Attempt) string { return run.PatchStore(f.Store().Folder(a.RunID)) }

// Measure widens a result to the attempts whose work is still under it: the
// ones that it went on from, or in a shared tree all of the task's.
func (f Store) Measure(ctx context.Context, a *fold.Attempt, r *contracts.AttemptResult) (err error) {
	earlier := f.State.Previous(&a.Dispatch)
	continues := earlier != nil && !earlier.Live() && (a.InPlace || f.State.Shared())
	// A failure's digest tells whether the next attempt has changed anything.
	compared := len(r.Paths) > 0 && (a.Task.Race || r.Status != contracts.Successful)
	if f.State.Meta.Checkout == "" || !continues && a.Carried == "" && len(r.Brought) == 0 && !compared {
		if a.Task.Race && r.Measured {
			r.Lines = new(0)
		}
		return nil
	}
	// A patch that cannot be read is a gap in the measurement, not a fault of the flow.
	load := func(store string, of *contracts.AttemptResult) change.Set {
		if !Exists(of) {
			return change.Set{}
		}
		set, err := change.Load(store)
		r.Measured = r.Measured && err == nil
		return set
	}
	set := load(f.own(a), r)
	joins := continues || a.Carried != ""
	if joins {
		var before change.Set
		switch {
		case a.Carried != "":
			before, err = change.Load(f.Carried(&a.Dispatch))
			r.Measured = r.Measured && err == nil
		case a.InPlace:
			before = load(f.Of(earlier), earlier.Result)
		default:
			before = stillInTree(ctx, load(f.Of(earlier), earlier.Result), f.State.Meta.Checkout, r.Paths)
		}
		if a.InPlace && earlier.Result.Launched && !earlier.Result.Measured {
			r.Measured = false
		}
		if set, err = change.Compose(ctx, before, set); err != nil {
			return err
		}
		r.Composed = true
		if continues {
			r.Brought = fold.Distinct(slices.Concat(r.Brought, earlier.Result.Brought))
		}
		if a.Carried != "" {
			r.Brought = set.Only(func(c change.File) bool { return c.Derived || slices.Contains(r.Brought, c.Path.Reported()) }).Paths()
		}
		if err := apply.Lighten(f.State.Meta.Checkout, set).Save(f.Path(Dir + "/" + a.RunID)); err != nil {
			return err
		}
	}
	failOnMarkers(r, set, a.Conflicts)
	// A task answers for all that its patch holds, except what checks wrote.
	set = set.Only(func(c change.File) bool { return !c.Derived })
	if r.Status != contracts.Successful {
		r.Digest = set.Digest()
	}
	if joins || r.Measured {
		r.Paths = set.Paths()
	}
	if joins {
		r.Changes = describe(ctx, set, append(f.resultsBefore(a), r)...)
	}
	if !a.Task.Race {
		return nil
	}
	added, removed, err := set.Lines(ctx)
	// A binary file has no lines, yet changing one is not nothing.
	r.Lines = new(cmp.Or(added+removed, len(r.Paths)))
	return err
}

// resultsBefore returns the results of the attempts whose work an attempt's patch may hold.
func (f Store) resultsBefore(a *fold.Attempt) (results []*contracts.AttemptResult) {
	for earlier := f.State.Previous(&a.Dispatch); earlier != nil && !earlier.Live(); earlier = f.State.Previous(&earlier.Dispatch) {
		results = append(results, earlier.Result)
	}
	if !a.Task.IsBuilder() {
		return results
	}
	for _, t := range f.State.Ancestors(a.Task, a.Without) {
		if won := f.State.Winner(t); won != nil {
			results = append(results, won.Result)
		}
	}
	return results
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
	tree, modes := set.Tree(ctx, root), change.ModesOf(ctx, root)
	set.Changes = slices.DeleteFunc(slices.Clone(set.Changes), func(c change.File) bool {
		now, err := tree.Read(ctx, c.Path)
		undone := err == nil && (modes.Read(now, c).Same(c.Before) || !now.Exists() && !c.Before.Exists())
		return undone && !slices.Contains(changedAgain, c.Path.Reported())
	})
	return set
}

// Exists reports whether an attempt has left a patch.
func Exists(r *contracts.AttemptResult) bool { return len(r.Paths)+len(r.Brought) > 0 }

// Of is where an attempt's patch is, joined with those of the attempts that it went on from.
func (f Store) Of(a *fold.Attempt) string {
	if a.Result.Composed {
		return f.Path(Dir + "/" + a.RunID)
	}
	return f.own(a)
}

// Before returns where the patches are that a task starts from, in order.
func (f Store) Before(t *fold.Task, without []string) (stores []string) {
	for _, earlier := range f.State.Ancestors(t, without) {
		won := f.State.Winner(earlier)
		if won != nil && earlier.IsBuilder() {
			stores = nil // Its patch has all of theirs.
		}
		if won != nil && Exists(won.Result) {
			stores = append(stores, f.Of(won))
		}
	}
	return stores
}

// Compose joins stored patches. One that is gone or damaged is a refusal, since
// trying again would not help.
func Compose(ctx context.Context, stores []string) (set change.Set, err error) {
	sets := make([]change.Set, len(stores))
	for i, store := range stores {
		sets[i], err = change.Load(store)
		if journal.Transient(err) {
			return set, fmt.Errorf("reading the patch in %s: %w", store, err)
		} else if err != nil {
			return set, contracts.Refusef("the patch in %s is gone or damaged (%v)", store, err)
		}
	}
	return change.Compose(ctx, sets...)
}

// SaveMerged stores the completed tasks' patches as one, with what the flow's own
// checks wrote, and gives the flow's last entry its paths.
func (f Store) SaveMerged(ctx context.Context, end *contracts.FlowEntry) error {
	stores := f.Before(f.State.Final, nil)
	checks := f.State.Final.Latest()
	if checks != nil && len(contracts.Value(checks.Result).Brought) > 0 {
		stores = append(stores, f.Of(checks))
	}
	merged, err := Compose(ctx, stores)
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
	end.Paths = f.State.Paths()
	return disk.RemoveAll(f.Path(journal.GitDir))
}

// mergedResults returns the results of the work that the flow's own checks see, and of those checks.
func (f Store) mergedResults() (results []*contracts.AttemptResult) {
	for _, a := range append(f.State.MergedWork(), f.State.Final.Latest()) {
		if a != nil && !a.Live() {
			results = append(results, a.Result)
		}
	}
	return results
}
