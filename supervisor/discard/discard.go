// Package discard frees the spaces of work that is given up. Patches stay.
package discard

import (
	"context"
	"errors"
	"fmt"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Check refuses, unless forced, while the space of any of the runs holds something that is in no patch.
// When forced, it says what will be given up.
func Check(ctx context.Context, store journal.Store, id string, runs []string, force bool) (warnings []string, err error) {
	for _, h := range run.InSpaces(store, runs) {
		released, err := h.ReleaseSpace(ctx, space.ReleaseOptions{PatchKept: true, KeepRetained: !force, Force: force, DryRun: true})
		switch {
		case errors.Is(err, space.ErrNoSpace):
		case contracts.Is[contracts.BadInput](err) && !force:
			return nil, contracts.Refusef("%s is not discarded: %v. `delegate discard %[1]s --force` gives up both", id, err)
		case err != nil:
			return nil, err
		}
		for _, held := range released.GaveUp {
			warnings = append(warnings, "gave up "+held)
		}
	}
	return warnings, nil
}

// Run gives up a finished run, with the earlier runs of its space.
func Run(ctx context.Context, folder journal.Folder, force bool) error {
	for _, h := range run.InSpaces(folder.Store(), []string{folder.ID()}) {
		_, err := h.ReleaseSpace(ctx, space.ReleaseOptions{PatchKept: true, KeepRetained: !force, Force: force})
		if err != nil && !errors.Is(err, space.ErrNoSpace) {
			return err
		}
	}
	h, err := run.Open(folder)
	if err != nil {
		return err
	}
	if err := h.Disown(); err != nil {
		return err
	}
	for _, id := range append(run.EarlierIDs(folder), folder.ID()) {
		run.SetReleased(folder.Store().Folder(id), true)
	}
	if !run.Released(folder) {
		return fmt.Errorf("cannot note in %s that it is discarded; see that the disk has room", folder)
	}
	// What a host cannot free now, `prune` does.
	run.Release(ctx, []journal.Folder{folder}, run.Terms{Force: force})
	return nil
}
