package pull

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/forge"
	"delegate/supervisor/land"
)

// plan is what Tip has found out for Move.
type plan struct {
	// whole and base are the piece's own, which Tip may replace.
	whole change.Set
	base  string
	route forge.Route
	// record is nil for a piece that has never been pushed, and pull for one with no pull request.
	record *forge.Record
	pull   *forge.Pull
	// head is the tip of the piece's branch on GitHub, if that is there and in use.
	head string
}

// Tip returns the tip of the piece's own branch on GitHub, or else that of the branch which it is for.
func (d *destination) Tip(ctx context.Context, p *land.Piece) (tip string, err error) {
	if d.plans[p.Version] == nil {
		d.plans[p.Version] = &plan{whole: p.Patch, base: p.Base}
	}
	pl := d.plans[p.Version]
	p.Patch, p.Base = pl.whole, pl.base
	if pl.route, err = d.route(ctx, p); err != nil {
		return "", err
	}
	if err := d.look(ctx, p, pl); err != nil {
		return "", err
	}
	if pl.head != "" {
		return pl.head, d.narrow(ctx, p, pl.record, cmp.Or(pl.record.Pushed, pl.record.Earlier))
	}
	if tip, err = d.fetch(ctx, pl.route.Base, pl.route.Onto); err != nil {
		return "", err
	} else if tip == "" {
		return "", contracts.Refusef("%s has no branch %s for the pull request to go to; push that first, or name another with --branch",
			pl.route.Base.Name, pl.route.Onto)
	}
	if ahead, _ := d.checkout.Git(ctx, "rev-list", "--count", tip+".."+p.Base, "--"); p.Base != "" && ahead != "0" && ahead != "" {
		d.warn("the commits of yours that %s began on and %s/%s lacks (%s) are not in its pull request",
			p.ShortID, pl.route.Base.Name, pl.route.Onto, ahead)
	}
	if pl.record == nil {
		return tip, nil
	}
	return tip, d.narrow(ctx, p, pl.record, pl.record.InBase())
}

// look brings a piece's record up to what GitHub has, which after a kill may be more.
func (d *destination) look(ctx context.Context, p *land.Piece, pl *plan) (err error) {
	pl.pull, pl.head = nil, ""
	if pl.record, err = d.records.Of(p.ID); pl.record == nil {
		return err
	}
	r := pl.record
	if pl.pull, err = r.Current(ctx); err != nil {
		return err
	} else if pl.pull != nil {
		r.See(*pl.pull)
	}
	sameRoute := r.Repo.Is(pl.route.Base.Repo) && r.Head.Is(pl.route.Head.Repo)
	switch {
	case r.Ended():
	case sameRoute:
		if pl.head, err = d.fetch(ctx, pl.route.Head, r.Branch); err != nil {
			return err
		}
	case pl.pull != nil:
		return refused("%s is from %s, and git now pushes to %s; choose the remote with `git config remote.pushDefault REMOTE`",
			r.Pull.URL, r.Head, pl.route.Head.Repo)
	}
	arrived := slices.IndexFunc(r.Trying, func(v forge.Version) bool {
		return pl.pull != nil && pl.pull.HeadRefOid == v.Commit || d.checkout.Contains(ctx, pl.head, v.Commit)
	})
	if arrived >= 0 {
		if err := d.records.Arrive(r, r.Trying[arrived]); err != nil {
			return err
		}
	}
	if pl.pull == nil {
		return nil
	} else if err := d.records.Update(r, func(r *forge.Record) { r.See(*pl.pull) }); err != nil {
		return err
	} else if r.Pull.State == contracts.PullClosed || pl.head == "" && !r.Ended() {
		return refused("%s is closed, or its branch is gone; `gh pr reopen %d` opens it again, and `delegate discard %s` gives the work up",
			r.Pull.URL, r.Pull.Number, p.ShortID)
	}
	return nil
}

// narrow leaves of a piece's patch what an earlier version lacks.
func (d *destination) narrow(ctx context.Context, p *land.Piece, r *forge.Record, v forge.Version) error {
	switch {
	case v.Name == p.Version:
		p.Patch = change.Set{}
		return nil
	case v.Commit == "" || buildsOn(ctx, d.checkout, p.Base, v):
		return nil
	}
	earlier, err := change.Load(d.records.Changes(r, v))
	if err != nil {
		return fmt.Errorf("reading the version of %s that was pushed: %w", p.ShortID, err)
	}
	if p.Base != "" {
		// What the work now starts with is missing from its patch, and has not been taken back.
		began, err := gitstate.Committed(ctx, d.checkout, earlier.Names(), p.Base)
		if err != nil {
			return err
		}
		earlier = earlier.Only(func(f change.File) bool { return !change.Absorbs(ctx, began[0][f.Path], f.Before, f.After) })
	}
	later := p.Patch
	later.Changes = nil
	for _, f := range p.Patch.Changes {
		later.Changes = append(later.Changes, change.File{Path: f.Path, Before: f.Before, After: f.After})
	}
	p.Patch, err = change.Compose(ctx, earlier.Reversed(), later)
	p.Patch.Origin, p.Base = change.Origin{}, v.Commit
	return err
}

// buildsOn reports whether work that begins at base has been moved onto a version that was pushed.
func buildsOn(ctx context.Context, c git.Checkout, base string, v forge.Version) bool {
	return v.Commit != "" && c.Contains(ctx, base, v.Commit)
}
