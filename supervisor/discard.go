package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// DiscardAll gives up each piece that it can, and says why not of the others. Of several, those that have landed are passed over.
func (d *Service) DiscardAll(ctx context.Context, pieces []*Piece, force bool) ([]contracts.Discarded, error) {
	all := []contracts.Discarded{}
	var refusals []error
	// Later items go first, or stopping one would start the next.
	for _, p := range slices.Backward(pieces) {
		if p.State == contracts.ItemLanded && len(pieces) > 1 {
			continue
		}
		if done, err := d.Discard(ctx, p, force); err != nil {
			refusals = append(refusals, err)
		} else {
			all = append(all, *done)
		}
	}
	slices.Reverse(all)
	return all, errors.Join(refusals...)
}

// Discard gives up a piece of work, which it first stops. Its spaces go, and its patch stays until a prune.
// Unless forced, it refuses while a space holds something that is in no patch.
func (d *Service) Discard(ctx context.Context, p *Piece, force bool) (*contracts.Discarded, error) {
	done := &contracts.Discarded{ID: p.ID, Title: p.Row().Title, Stopped: !p.Ended, Warnings: []string{}}
	if p.State == contracts.ItemLanded {
		return nil, contracts.Refusef("%s has landed, so there is nothing to give up; `git revert` takes a commit back", p.ShortID)
	}
	if done.Stopped {
		if _, err := d.Cancel(ctx, p.ID); err != nil {
			return nil, err
		}
		stopped, err := d.Pieces(ctx, p.ID)
		if err != nil {
			return nil, err
		}
		p = stopped[0]
	}
	done.HasPatch = p.Landable()
	if p.State == contracts.ItemApplied || !p.Isolated && len(p.Paths) > 0 {
		done.Warnings = append(done.Warnings, "what "+p.ShortID+" changed in your tree stays there")
	}
	terms := space.ReleaseOptions{PatchKept: true, KeepRetained: !force, Force: force, DryRun: true}
	spaces := d.spacesOf(p)
	for _, h := range spaces {
		released, err := h.ReleaseSpace(ctx, terms)
		if contracts.Is[contracts.BadInput](err) && !force {
			return nil, contracts.Refusef("%s is not discarded: %v. `delegate discard %[1]s --force` gives up both", p.ShortID, err)
		} else if err != nil {
			return nil, err
		}
		for _, held := range released.GaveUp {
			done.Warnings = append(done.Warnings, "gave up "+held)
		}
	}
	terms.DryRun = false
	if !journal.IsFlow(p.ID) {
		return done, d.discardRun(ctx, p.ID, spaces, terms)
	}
	if p.Name != "" {
		_, err := d.DiscardItem(ctx, p.ID)
		return done, err
	}
	f, err := d.Flow(p.ID)
	if err != nil {
		return nil, err
	}
	return done, f.Discard(ctx)
}

// spacesOf returns a run for each space on this machine that is still the piece's.
func (d *Service) spacesOf(p *Piece) (handles []run.Handle) {
	seen := map[string]bool{}
	for _, id := range slices.Backward(p.Runs) {
		h, err := d.open(id)
		if err != nil || h.Worktree() == nil || seen[h.Worktree().Path] {
			continue
		}
		if record, err := space.Open(h.Worktree().Path); err == nil && record.HasRun(id) {
			seen[record.Path] = true
			handles = append(handles, h)
		}
	}
	return handles
}

func (d *Service) discardRun(ctx context.Context, id string, spaces []run.Handle, terms space.ReleaseOptions) error {
	for _, h := range spaces {
		if _, err := h.ReleaseSpace(ctx, terms); err != nil && !errors.Is(err, space.ErrNoSpace) {
			return err
		}
	}
	h, err := d.open(id)
	if err != nil {
		return err
	}
	if err := h.Disown(); err != nil {
		return err
	}
	folder := d.store.Folder(id)
	for _, each := range append(earlierRuns(folder), id) {
		run.SetReleased(d.store.Folder(each), true)
	}
	if !run.Released(folder) {
		return fmt.Errorf("cannot note in %s that it is discarded; see that the disk has room", folder)
	}
	// What a host cannot free now, `prune` does.
	run.Release(ctx, []journal.Folder{folder}, run.Terms{Force: terms.Force})
	return nil
}
