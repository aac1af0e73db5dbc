package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/land"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// works is the Service as a land.Works.
type works struct{ *Service }

func (d works) Piece(ctx context.Context, id string, o LandOptions) (*land.Piece, error) {
	return d.LandingPiece(ctx, id, o)
}

func (d works) Stands(ctx context.Context, p *land.Piece) error {
	found, err := d.Pieces(ctx, p.ID)
	if err != nil {
		return err
	}
	if now := found[0]; !now.Ended || now.Version() != p.Version || now.State == contracts.ItemDiscarded && !p.Discarded {
		return errors.New("it was reworked or discarded while it was being checked")
	}
	return d.CheckEdits(ctx, p.ID)
}

func (d works) SendBack(ctx context.Context, id string, again contracts.Again) (string, error) {
	started, err := d.Continue(ctx, id, again)
	return contracts.Value(started).FlowID, err
}

func (d works) Await(ctx context.Context, id string) error {
	_, err := d.Collect(ctx, id, Forever)
	return cmp.Or(ctx.Err(), err)
}

func (d works) Release(ctx context.Context, landing contracts.Landing) (warnings []string) {
	if err := d.release(ctx, landing); err != nil {
		return []string{landing.ShortID + " has landed, but " + err.Error()}
	}
	return nil
}

// MarkLanded records that a version has landed by some other way, and frees its space.
func (d *Service) MarkLanded(ctx context.Context, landing contracts.Landing) error {
	if err := land.Write(d.store, landing); err != nil {
		return err
	}
	return d.release(ctx, landing)
}

func (d *Service) release(ctx context.Context, landing contracts.Landing) error {
	found, err := d.Pieces(ctx, landing.ID)
	if err != nil {
		return err
	}
	listed := found[0]
	if listed.ID != landing.ID || listed.Name == "" && listed.Version() != landing.Version {
		return errors.New("its space stays, for it has later work")
	}
	if err := d.noteLanded(ctx, listed, landing); err != nil {
		return err
	}
	for _, h := range run.InSpaces(d.store, listed.Runs) {
		_, kept := h.ReleaseSpace(ctx, space.ReleaseOptions{PatchKept: listed.Name != "", KeepRetained: true})
		if !errors.Is(kept, space.ErrNoSpace) {
			err = errors.Join(err, kept)
		}
	}
	if !journal.IsFlow(listed.ID) {
		// What a host cannot free now, `prune` does.
		run.Release(ctx, []journal.Folder{d.store.Folder(listed.ID)}, run.Terms{})
	}
	return err
}

func (d *Service) noteLanded(ctx context.Context, listed *Piece, landing contracts.Landing) error {
	if !journal.IsFlow(listed.ID) {
		h, err := d.open(listed.ID)
		if err != nil {
			return err
		}
		return errors.Join(h.SetApplied(ctx, true), h.Disown(), run.RememberDiscarded(d.store.Folder(listed.ID), false))
	}
	noted := func(it contracts.ItemReport) bool { return it.ID == listed.ID && it.State == contracts.ItemLanded }
	f, err := d.Flow(listed.ID)
	switch {
	case err != nil:
		return err
	case listed.Name == "":
		return f.SetApplied(ctx, true)
	case slices.ContainsFunc(f.Items(), noted):
		return nil
	}
	return f.SetTaken(ctx, listed.Name, landing.Version, contracts.ItemLanded, *landing.Commit)
}
