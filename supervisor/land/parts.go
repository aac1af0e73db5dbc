package land

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// part is a piece in one of its repositories. Its fields are as in a Piece.
type part struct {
	Prefix       git.Name
	Checkout     git.Checkout
	Branch, Base string
	Patch        change.Set
	ReadOnly     bool
	// changed is true if the work changes it. Work that changes none counts as the first's.
	changed bool
}

// parts returns the piece in each of its repositories, the first one first.
func (p *Piece) parts() []part {
	parts := []part{{Checkout: p.Checkout, Branch: p.Branch, Base: p.Base}}
	for i, r := range p.Beside {
		parts = append(parts, part{
			Prefix: git.Name(r.Prefix), Checkout: p.besideAt[i], Branch: r.CheckoutBranch, Base: r.Base, ReadOnly: r.ReadOnly,
		})
	}
	for i := range parts {
		parts[i].Patch = p.Patch.In(parts[i].Prefix)
		parts[i].changed = len(parts[i].Patch.Paths()) > 0
	}
	parts[0].changed = parts[0].changed || !slices.ContainsFunc(parts, func(r part) bool { return r.changed })
	return parts
}

// changedParts is never empty.
func (p *Piece) changedParts() []part {
	return slices.DeleteFunc(p.parts(), func(r part) bool { return !r.changed })
}

// Locate gives a piece that has its Patch the further repositories of its run or flow. It refuses what no flag lets land.
func (p *Piece) Locate(ctx context.Context, repos []contracts.Repo, o Options) error {
	for _, r := range repos {
		c, there := git.At(r.From(p.Checkout.Root))
		if there && git.Name(r.Prefix).IsPrefix() {
			base, err := c.Resolve(ctx, r.Base, cmp.Or(p.Patch.Repos[git.Name(r.Prefix)].Upstream, r.Base))
			there = err == nil && cmp.Or(base...) != ""
		}
		if !there || !git.Name(r.Prefix).IsPrefix() {
			return contracts.Refusef("%s also needs the repository that was at %q, which is gone or lacks the commit %.10s "+
				"that it began on; bring that back", p.ShortID, r.From(p.Checkout.Root), r.Base)
		}
		p.Beside, p.besideAt = append(p.Beside, r), append(p.besideAt, c)
	}
	known := 0
	for _, r := range p.parts() {
		known += len(r.Patch.Changes)
		switch {
		case r.changed && r.ReadOnly:
			return contracts.Errorf[contracts.Rejected]("%s changes %s, in a repository that was given as read-only, so it cannot land; "+
				"`delegate shell %[1]s` lets you undo that", p.ShortID, git.Some(git.NamesAt(r.Prefix, r.Patch.Names())...))
		case r.changed && r.Prefix != "" && o.PR:
			return contracts.Refusef("%s changes %s, and --pr opens pull requests only in the first repository; "+
				"land it with --branch NAME --push, and open them yourself", p.ShortID, git.Quoted(r.Prefix))
		}
	}
	if known != len(p.Patch.Changes) {
		return contracts.Refusef("the patch of %s names a repository that its work did not have, so it is damaged; do the work again",
			p.ShortID)
	}
	return nil
}

// NeedsBranch refuses a piece that changes a repository in which it began on no branch.
func (p *Piece) NeedsBranch() error {
	for _, r := range p.changedParts() {
		if r.Branch == "" {
			return contracts.Refusef("%s began on no branch%s, or before branches were recorded; name the one to land on with --branch",
				p.ShortID, in(r.Prefix))
		}
	}
	return nil
}

// in names a repository at the end of a phrase, unless it is the first.
func in(prefix git.Name) string {
	if prefix == "" {
		return ""
	}
	return " in " + git.Quoted(prefix)
}

// has reports whether c is a checkout of one of the piece's repositories.
func (p *Piece) has(c git.Checkout) bool {
	same := func(at git.Checkout) bool { return at.CommonDir == c.CommonDir }
	return same(p.Checkout) || slices.ContainsFunc(p.besideAt, same)
}

// route is equal for jobs that go on the same tips, and can be checked in one run.
func (l *landing) route(j *job) string {
	route := j.Checks.Setting()
	for _, r := range j.parts() {
		onto := cmp.Or(r.Branch, r.Base)
		if r.changed {
			onto = cmp.Or(l.Branch, onto)
		}
		route += fmt.Sprintf("%q %q %q %v", r.Checkout.CommonDir, r.Prefix, onto, r.ReadOnly)
	}
	for _, r := range j.Beside {
		route += "\x00" + r.Link
	}
	return route
}

// Shared returns a checkout of a repository that all of the pieces have, or else the first piece's own.
func Shared(pieces []*Piece) git.Checkout {
	for _, p := range pieces {
		for _, r := range p.parts() {
			if !slices.ContainsFunc(pieces, func(other *Piece) bool { return !other.has(r.Checkout) && other.Refusal == nil }) {
				return r.Checkout
			}
		}
	}
	return pieces[0].Checkout
}
