package supervisor

import (
	"context"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/supervisor/review"
)

// The parts of a Review.
type (
	DiffFile = review.File
	Draft    = review.Draft
)

// Review is one version of a finished piece of work, as a person reads it.
type Review struct {
	*Piece
	Files []DiffFile
	// Since is what has changed after the version that they saw at SeenAt, which is zero if they saw no other.
	Since  []DiffFile
	SeenAt contracts.Time
	// Message is that of the commit which it would land as.
	Message string
	review.Notes
	set change.Set
}

// Review gathers the evidence and the patch of the same version.
func (d *Service) Review(ctx context.Context, id string) (*Review, error) {
	pieces, err := d.Pieces(ctx, id)
	if err != nil {
		return nil, err
	}
	w, err := d.endedWork(ctx, pieces[0])
	if err != nil {
		return nil, err
	}
	if pieces, err = d.Pieces(ctx, w.ID); err != nil {
		return nil, err
	}
	r := &Review{Piece: pieces[0], Notes: review.NotesOf(d.store, w.ID)}
	if r.ID != w.ID || !r.Ended || w.Item != nil && contracts.Value(w.Item.RunID) != contracts.Value(r.RunID) {
		return nil, contracts.Errorf[contracts.Pending]("%s has just gone on; review it again once it has ended", r.ShortID)
	}
	if len(r.Paths) == 0 {
		return r, nil
	}
	if err := w.Load(ctx); err != nil {
		return nil, err
	}
	r.set = *w.Set
	// What cannot land can still be read.
	if landing, err := d.LandingPiece(ctx, r.ID, LandOptions{Force: true}); err == nil && r.Landable() {
		r.Message = landing.CommitMessage("")
	}
	r.Warnings = slices.Concat(r.Warnings, r.set.Gaps, omissions(r.set))
	tests := w.TestSide(r.set).Paths()
	if r.Files, err = review.Diff(ctx, r.set, tests); err != nil {
		return nil, err
	}
	seen := review.LastSeen(d.store, r.ID, r.Runs)
	if seen == nil || seen.Digest == r.set.Digest() && seen.Run == contracts.Value(r.RunID) {
		return r, nil
	}
	since, err := seen.Since(ctx, w.Origin, r.set, r.bases())
	if err != nil {
		return nil, err
	}
	r.SeenAt = seen.At
	r.Since, err = review.Diff(ctx, since, tests)
	return r, err
}

func (r *Review) bases() contracts.Space { return contracts.Space{Base: r.Base, Repos: r.Repos} }

// SetSeen notes that this version has been shown.
func (r *Review) SetSeen() error {
	if len(r.Paths) == 0 {
		return nil
	}
	return r.Notes.SetSeen(r.set, r.bases(), contracts.Value(r.RunID))
}
