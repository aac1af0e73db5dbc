package supervisor

import (
	"context"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/supervisor/land"
	"delegate/supervisor/review"
)

// The parts of a Review.
type (
	DiffFile = review.File
	Comment  = review.Comment
	Pad      = review.Pad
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
	Pad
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
	r := &Review{Piece: pieces[0], Pad: d.Pad(pieces[0])}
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
	seen := r.LastSeen()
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
	return r.Pad[0].SetSeen(r.set, r.bases(), contracts.Value(r.RunID))
}

// Pad has the unsent comments on a piece.
func (d *Service) Pad(p *Piece) Pad { return review.PadOf(d.store, p.ID, p.Runs) }

// Shown returns a piece if it still is the version that a person saw.
func (d *Service) Shown(ctx context.Context, id, version string) (*Piece, error) {
	pieces, err := d.Pieces(ctx, id)
	if err != nil {
		return nil, err
	}
	return pieces[0], pieces[0].Still(version)
}

// SendComments sends comments to the session of the version that was read.
func (d *Service) SendComments(ctx context.Context, r *Review, comments []Comment) (*contracts.FlowStarted, error) {
	return d.Continue(ctx, r.ID, contracts.Again{Cause: contracts.ForResume, Message: review.Message(comments, r.Version())})
}

// Mend sends a piece back with what kept it from landing, as `land --fix` does.
func (d *Service) Mend(ctx context.Context, p *Piece) (*contracts.FlowStarted, error) {
	if p.Landing == nil || p.Landing.LeftOut == nil || !p.Landing.LeftOut.Fixable() {
		return nil, contracts.Refusef("no landing of %s has found a fault that its agent could mend; land it again", p.ShortID)
	}
	return d.Continue(ctx, p.ID, land.Again(*p.Landing))
}

// Candidate gives the diff of one attempt of a flow, or with against what would turn that attempt's work into it.
func (d *Service) Candidate(ctx context.Context, f *Flow, a contracts.Attempt, against string) ([]DiffFile, error) {
	return review.Candidate(ctx, f.AttemptChanges, f.Meta.Checkout, a, against)
}
