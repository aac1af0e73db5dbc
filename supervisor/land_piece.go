package supervisor

import (
	"context"

	"delegate/contracts"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow/prompt"
	"delegate/supervisor/land"
)

// LandingPiece returns the latest version of a run's, a flow's or an item's work, as it would land. Its Refusal says why it may not.
func (d *Service) LandingPiece(ctx context.Context, id string, o LandOptions) (*land.Piece, error) {
	found, err := d.Pieces(ctx, id)
	if err != nil {
		return nil, err
	}
	listed := found[0]
	p := &land.Piece{
		ID: listed.ID, ShortID: listed.ShortID, Version: listed.Version(), Branch: contracts.Value(listed.Branch),
		Message: contracts.Value(listed.Message), Title: listed.Title, Summary: listed.Summary, Issue: listed.Issue,
		Discarded: listed.State == contracts.ItemDiscarded, Report: listed.ItemReport,
	}
	var there bool
	if p.Checkout, there = git.At(contracts.Value(listed.Checkout)); !there || listed.Checkout == nil {
		return nil, contracts.Refusef("%s came from no git checkout, or that is gone; `delegate apply %[1]s --cwd DIR` takes it to one",
			p.ShortID)
	}
	if !listed.Ended {
		p.Refusal = contracts.Errorf[contracts.Pending]("%s is still under way; `delegate wait %[1]s` waits for it", p.ShortID)
		return p, nil
	}
	w, err := d.listedWork(ctx, listed)
	if err != nil {
		return nil, err
	}
	// Once a space is gone, only its runs say which was the last.
	if w.RunHandle != nil {
		if later := w.LaterRuns(); len(later) > 0 {
			return d.LandingPiece(ctx, later[len(later)-1].ID(), o)
		}
	}
	if len(listed.Paths) == 0 {
		p.Refusal = contracts.Errorf[contracts.Rejected]("%s has changed nothing, so there is nothing to land; "+
			"`delegate collect %[1]s` says what it did", p.ShortID)
		return p, nil
	}
	if err := w.Load(ctx); err != nil {
		return nil, err
	}
	p.Patch = *w.Set
	if listed.Isolated {
		p.Base = w.Base
	}
	p.Refusal = p.Locate(ctx, w.Repos, o)
	if p.Refusal == nil && listed.State != contracts.ItemLanded {
		p.Refusal = d.CheckEdits(ctx, p.ID)
		if p.Refusal == nil {
			p.Refusal = w.MayLand(ctx, p, o)
		}
	}
	if w.Item == nil {
		p.Describe(contracts.Value(w.Flow).Objective, w.Runs())
		p.Title = prompt.Own(p.Title)
	}
	return p, w.DescribeChecks(p)
}
