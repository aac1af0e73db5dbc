package supervisor

import (
	"context"
	"errors"
	"slices"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/discard"
)

// DiscardAll gives up each piece that it can, and says why not of the others. Of several, those that have landed are passed over.
func (d *Service) DiscardAll(ctx context.Context, pieces []*Piece, force bool) ([]printed.Discarded, error) {
	all := []printed.Discarded{}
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
func (d *Service) Discard(ctx context.Context, p *Piece, force bool) (*printed.Discarded, error) {
	done := &printed.Discarded{ID: p.ID, Title: p.Row().Title, Stopped: !p.Ended, Warnings: []string{}}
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
	if r, _ := d.pieces().Pulls().Of(p.ID); r != nil && r.Pull.Number != 0 && !r.Ended() {
		done.Warnings = append(done.Warnings, "its pull request stays open; `gh pr close "+r.Pull.URL+"` closes it")
	}
	if p.State == contracts.ItemApplied || !p.Isolated && len(p.Paths) > 0 {
		done.Warnings = append(done.Warnings, "what "+p.ShortID+" changed in your tree stays there")
	}
	gaveUp, err := discard.Check(ctx, d.store, p.ShortID, p.Runs, force)
	if err != nil {
		return nil, err
	}
	done.Warnings = append(done.Warnings, gaveUp...)
	if !journal.IsFlow(p.ID) {
		return done, discard.Run(ctx, d.store.Folder(p.ID), force)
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
