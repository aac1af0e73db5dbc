// Package rewind takes an earlier run's change back out of a tree.
package rewind

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/local/facts"
	"delegate/supervisor/run"
	"delegate/supervisor/space/apply"
)

// rewoundDir is the store, in a run's folder, of what its rewind wrote.
const rewoundDir = "rewound"

// Around takes the change in store out of the run's tree, and then calls launch. If either fails the files
// are put back, since a run that never began is not measured. No store means no rewind.
func Around(ctx context.Context, r *facts.Journal, store string, launch func() error) error {
	if store == "" {
		return launch()
	}
	// A cancel must not leave half of it done.
	ctx = context.WithoutCancel(ctx)
	root := r.Known().Baseline.Root
	set, err := agentsChange(ctx, store)
	if err != nil {
		return fmt.Errorf("the change to rewind cannot be read: %w", err)
	}
	// What no patch holds has no other copy.
	plan, err := apply.PlanReversal(ctx, root, set.Only(func(c change.File) bool { return !c.Omitted() }))
	if err != nil {
		return fmt.Errorf("the change cannot be rewound: %w", err)
	}
	// The plan's own versions are in the files that it replaces.
	backup := r.Path(rewoundDir)
	if err := (change.Set{Changes: plan.Writes}).SaveWhole(backup); err != nil {
		return fmt.Errorf("the files to rewind cannot be saved: %w", err)
	}
	if err = plan.Write(ctx); err == nil {
		kept := slices.Concat(plan.Conflicts, set.Only(change.File.Omitted).Names())
		r.Note(contracts.Entry{Step: contracts.Rewound, Detail: warning(kept)})
		err = launch()
	}
	if err == nil {
		return nil
	}
	if undoErr := putBack(ctx, root, backup); undoErr != nil {
		return fmt.Errorf("%w; and the rewound files could not be put back: %w", err, undoErr)
	}
	return err
}

// agentsChange loads a change, less its run's own rewind and the files that only others wrote.
func agentsChange(ctx context.Context, store string) (change.Set, error) {
	set, err := change.LoadIfAny(store)
	if err != nil {
		return set, err
	}
	folder := journal.Folder(filepath.Dir(store))
	result, notARun := run.ReadResult(folder)
	if notARun == nil {
		set = set.Without(slices.DeleteFunc(git.ParseNames(result.BroughtAlong), func(name git.Name) bool {
			return slices.Contains(result.DirtyPathsChanged, name.Reported())
		}))
	}
	rewound, err := change.LoadIfAny(folder.Path(rewoundDir))
	if err == nil && notARun == nil && status.Launched(&result.Result) {
		set, err = change.Compose(ctx, rewound.Reversed(), set)
	}
	return set.Only(func(c change.File) bool { return !c.Undone() }), err
}

func putBack(ctx context.Context, root, backup string) error {
	written, err := change.Load(backup)
	if err != nil {
		return err
	}
	plan, err := apply.PlanReversal(ctx, root, written)
	if err != nil {
		return err
	}
	return plan.Write(ctx)
}

func warning(left []git.Name) string {
	if len(left) == 0 {
		return ""
	}
	return "the rewind left " + git.Some(left...) + " in place, so as not to lose later edits or what no patch holds"
}
