package land

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/branch"
	"delegate/supervisor/land/worktree"
)

// finish does what is left once the branches have moved.
func (l *landing) finish(ctx context.Context, m *pending) error {
	m.Made = true
	if err := journal.Replace(notePath(m.In), m); err != nil {
		return err
	}
	var refreshing sync.WaitGroup
	for _, move := range m.moves() {
		refreshing.Go(func() { move.Refresh(ctx) })
	}
	defer refreshing.Wait()
	for _, record := range m.Records {
		if err := Write(m.Store, record); err != nil {
			return err
		}
		failpoint.At("land_recorded")
		// Another runs folder's piece is released when it is landed again.
		if m.Store == l.store {
			l.warn(l.works.Release(context.WithoutCancel(ctx), record)...)
		}
		failpoint.At("land_released")
	}
	return m.remove()
}

// recover clears up after the landings that were killed in the repositories, whose locks we hold.
func (l *landing) recover(ctx context.Context, held []git.Checkout) error {
	for _, c := range held {
		defer branch.Unlock(c)
		warnings, err := worktree.ClearUp(ctx, c, lockPath(c))
		if l.warn(warnings...); err != nil {
			return err
		}
	}
	var pointers []*pending
	for _, c := range held {
		m, err := readPending(c)
		if m != nil && m.isPointer() {
			pointers = append(pointers, m)
		} else if m != nil {
			err = l.resume(ctx, m)
		}
		if err != nil {
			return err
		}
	}
	// What they point at is in one of these repositories, and so has been dealt with.
	for _, m := range pointers {
		if err := m.remove(); err != nil {
			return err
		}
	}
	return nil
}

// resume finishes a move of which any branch has moved, and takes back any other.
func (l *landing) resume(ctx context.Context, m *pending) error {
	var rest []*branch.Move
	begun := m.Made
	for _, move := range m.moves() {
		if m.Made || move.Stays() {
			continue
		}
		made, warnings, err := move.Recover(ctx)
		if l.warn(git.SaidOf(move.Prefix, warnings)...); err != nil {
			return err
		}
		if begun = begun || made; !made {
			rest = append(rest, move)
		}
	}
	if !begun {
		return m.remove()
	}
	l.tell("finishing a landing on %s that was killed", m.Records[0].Branch)
	if len(rest) == 0 {
		return l.finish(ctx, m)
	}
	// These commits were checked together with those that have landed.
	switch err := l.do(ctx, m, rest); {
	case err == nil:
		return l.finish(ctx, m)
	case errors.Is(err, branch.ErrStranded):
		return l.resume(context.WithoutCancel(ctx), m)
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return l.strand(m, rest, err)
	}
}

// strand records that the pieces have landed in some repositories and not in the rest. What the user has
// seen is not taken off a branch again, and the next landing merges, commits and checks only the rest anew.
func (l *landing) strand(m *pending, rest []*branch.Move, why error) error {
	for _, record := range m.Records {
		done := slices.DeleteFunc(record.Commits(), func(r contracts.LandedRepo) bool {
			return slices.ContainsFunc(rest, func(move *branch.Move) bool { return string(move.Prefix) == r.Prefix })
		})
		if len(done) == 0 {
			continue
		}
		record.Commit, record.Repos, record.Verify, record.Batched = nil, done, []contracts.Check{}, false
		record.LeftOut = &contracts.LeftOut{Reason: contracts.LandPartly, Next: "delegate land " + record.ShortID + m.Flags,
			Detail: partly(done) + ", for its landing was cut short, and then: " + why.Error()}
		if err := Write(m.Store, record); err != nil {
			return err
		}
		if !slices.ContainsFunc(l.jobs, func(j *job) bool { return j.ID == record.ID }) {
			l.warn(record.ShortID + ": " + partly(done) + "; `" + record.LeftOut.Next + "` lands the rest")
		}
	}
	return m.remove()
}

// partly says where a piece has landed that has not landed everywhere.
func partly(done []contracts.LandedRepo) string {
	var places []string
	for _, r := range done {
		if r.Prefix == "" {
			places = append(places, "the first repository")
		} else {
			places = append(places, git.Quoted(git.Name(r.Prefix)))
		}
	}
	return "it has landed only in " + strings.Join(places, " and ")
}
