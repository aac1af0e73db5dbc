package supervisor

import (
	"context"
	"errors"
	"slices"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/discard"
	"delegate/supervisor/run"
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
	unremembered, err := d.giveUp(ctx, p, force)
	if err == nil && unremembered != nil {
		done.Warnings = append(done.Warnings, unremembered.Error()+"; when that is mended, discard it again")
	}
	return done, err
}

// giveUp returns a memory's failure apart, since the work is given up all the same.
func (d *Service) giveUp(ctx context.Context, p *Piece, force bool) (unremembered, err error) {
	if !journal.IsFlow(p.ID) {
		folder := d.store.Folder(p.ID)
		if err := discard.Run(ctx, folder, force); err != nil {
			return nil, err
		}
		return run.RememberDiscarded(folder, true), nil
	}
	f, err := d.Flow(p.ID)
	if err != nil {
		return nil, err
	}
	if p.Name != "" {
		_, err = d.DiscardItem(ctx, p.ID)
	} else {
		err = f.Discard(ctx)
	}
	if err != nil {
		return nil, err
	}
	return f.Remember(ctx), nil
}
