package supervisor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land"
	"delegate/supervisor/land/pull"
)

// LandOptions are the flags of `land`.
type LandOptions = land.Options

// Land makes one checked commit of each piece that the ids name, or with o.All of all that is accepted
// in this repository. If any is left out it returns both the report and an error.
func (d *Service) Land(ctx context.Context, ids []string, o LandOptions) (*contracts.Landed, error) {
	if o.All == (len(ids) > 0) {
		return nil, contracts.Refusef("give either the ids of the work to land, which `delegate todo` shows, or --all")
	}
	checkout, inGit := git.Locate(disk.RealPath("."))
	if o.All && !inGit {
		return nil, contracts.Refusef("--all lands this repository's work, and this is none; run it inside one, or give ids")
	} else if o.All {
		var err error
		if ids, err = d.accepted(ctx, o); err != nil {
			return nil, err
		}
	}
	var pieces []*land.Piece
	for _, id := range ids {
		found, err := d.toLand(ctx, id, o)
		if err != nil {
			return nil, err
		}
		for _, p := range found {
			if !slices.ContainsFunc(pieces, func(other *land.Piece) bool { return other.ID == p.ID }) {
				pieces = append(pieces, p)
			}
		}
	}
	if len(pieces) > 0 {
		checkout = land.Shared(pieces)
	} else if !o.All {
		return nil, contracts.Errorf[contracts.Rejected]("no item of %s has anything to land; `delegate status %[1]s` says why", ids[0])
	}
	return pull.Land(ctx, d.pieces().Pulls(), works{d}, checkout, pieces, o)
}

// accepted lists, oldest first, the work in this repository that --all takes.
func (d *Service) accepted(ctx context.Context, o LandOptions) (ids []string, err error) {
	list, err := d.Todo(ctx, false)
	if err != nil {
		return nil, err
	}
	// Items begin together, and are numbered.
	slices.SortStableFunc(list.Rows, func(a, b printed.TodoRow) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt.Time), len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID))
	})
	for _, row := range list.Rows {
		if row.PullRequest != nil && !o.PR {
			continue
		}
		if row.Accepted && row.Landable || !row.Ended && o.Fix && d.sentBack(row.ID) {
			ids = append(ids, row.ID)
		}
	}
	return ids, nil
}

// sentBack reports whether a `land --fix` has sent the work back, and was then stopped.
func (d *Service) sentBack(id string) bool {
	record, _ := land.Read(d.store, id)
	return record != nil && record.SentBack
}

// toLand returns the pieces that an id names. One that was named by itself is refused if it may not land.
func (d *Service) toLand(ctx context.Context, id string, o LandOptions) (pieces []*land.Piece, err error) {
	found, err := d.Pieces(ctx, id)
	if err != nil {
		return nil, err
	}
	for _, each := range found {
		if len(found) > 1 && (each.State == contracts.ItemEmpty || each.State == contracts.ItemDiscarded) {
			continue
		}
		if !each.Ended && o.Fix && d.sentBack(each.ID) {
			if err := (works{d}).Await(ctx, each.ID); err != nil {
				return nil, err
			}
		}
		p, err := d.LandingPiece(ctx, each.ID, o)
		if err != nil {
			return nil, err
		} else if p.Refusal != nil && len(found) == 1 && !o.All {
			return nil, p.Refusal
		}
		pieces = append(pieces, p)
	}
	return pieces, nil
}

// landItem is the landing of an item of a flow with `land: true`. With mayFix, what its author can mend is sent back.
func landItem(ctx context.Context, store journal.Store, id string, mayFix bool) (warnings []string) {
	d := &Service{store: store}
	report, err := d.Land(ctx, []string{id}, LandOptions{})
	if report == nil {
		return []string{"it has not landed: " + err.Error()}
	}
	landing := report.Pieces[0]
	if landing.LeftOut != nil && landing.LeftOut.Fixable() && mayFix {
		if _, err := d.Continue(ctx, id, land.Again(landing)); err != nil {
			return append(report.Warnings, "it could not be sent back: "+err.Error())
		}
	} else if landing.LeftOut != nil {
		return append(report.Warnings, "it has not landed: "+landing.LeftOut.Detail)
	}
	return report.Warnings
}
