package flow

import (
	"context"
	"fmt"

	"delegate/contracts"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/flow/learn"
	"delegate/supervisor/flow/patches"
	"delegate/supervisor/flow/spaces"
	"delegate/supervisor/run"
)

// finish stores the merged patch and ends the flow. It needs the lock.
func (f *Flow) finish(ctx context.Context, end *contracts.FlowEntry) error {
	ctx = context.WithoutCancel(ctx)
	if err := f.mail.PostNews(); err != nil {
		return err
	}
	// Each item has its own patch, and has released its own spaces.
	if len(f.state.Items) > 0 {
		if end.Paths = f.state.Paths(); end.Status == contracts.Successful {
			patches.DropBase(ctx, f.Meta)
		}
		end.Warnings = f.runWarnings()
		return f.commit(*end)
	}
	if f.Meta.Checkout != "" {
		if err := f.patches.SaveMerged(ctx, end); err != nil {
			return fmt.Errorf("storing the merged patch: %w", err)
		}
	}
	successful := end.Status == contracts.Successful
	covered := f.covered(successful)
	if err := f.disown(covered); err != nil {
		return err
	}
	end.Warnings = f.runWarnings()
	if successful {
		// No patch holds the ignored files that go with the spaces.
		for _, each := range f.releaseElsewhere(ctx, covered, false) {
			end.Dropped = append(end.Dropped, each.Dropped...)
		}
		dropped, stays := spaces.Release(ctx, f.spaces())
		end.Dropped, end.Warnings = fold.Distinct(append(end.Dropped, dropped...)), append(end.Warnings, stays...)
		patches.DropBase(ctx, f.Meta)
	}
	return f.commit(*end)
}

// runWarnings gathers the warnings of the runs whose work is in the merged patch.
func (f *Flow) runWarnings() (warnings []string) {
	if err := learn.Sync(f.Folder, f.state); err != nil {
		warnings = append(warnings, err.Error())
	}
	for _, a := range f.state.Attempts {
		if a != f.state.Final.Latest() && !f.state.Won(a) {
			continue
		}
		if stored, err := run.ReadResult(f.runFolder(a)); err == nil {
			for _, warning := range stored.Warnings {
				warnings = append(warnings, a.Task.Name+": "+warning)
			}
		}
	}
	return warnings
}

// SetApplied notes whether the merged patch is in the user's tree.
func (f *Flow) SetApplied(ctx context.Context, applied bool) error {
	return f.locked(ctx, func() error {
		if f.state.Applied == applied || f.state.End == nil {
			return nil
		}
		if !applied {
			return f.commit(contracts.FlowEntry{Step: contracts.FlowReverted})
		}
		for _, s := range f.spaces() {
			if !f.state.Won(s.Attempt) {
				continue
			}
			// Work that cannot be read goes on counting as unapplied.
			if _, err := s.Run.Changes(ctx, true); err != nil {
				continue
			}
			if err := s.Run.SetApplied(ctx, true); err != nil {
				return err
			}
		}
		return f.commit(contracts.FlowEntry{Step: contracts.FlowApplied})
	})
}
