package land

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/supervisor/land/branch"
	"delegate/supervisor/land/worktree"
	"delegate/supervisor/space/apply"
)

// move lands a chain whose last commits have passed.
func (l *landing) move(ctx context.Context, chain []*link, tips tips) error {
	last := chain[len(chain)-1]
	m := &pending{Store: l.store}
	for i, r := range last.parts() {
		to := last.commits[i].ID
		name := tips[i].branchAt(to)
		m.add(branch.Move{In: r.Checkout, Prefix: r.Prefix, Branch: name, From: tips[i].commit, To: to, Create: name != tips[i].of})
	}
	for _, each := range chain {
		record := each.landed(tips, each.commits, each.drafts[0].Repo)
		record.Subject = each.commits[each.drafts[0].Repo].Subject
		record.Verify, record.Batched = append([]contracts.Check{}, each.checks...), last.passed && !each.passed
		m.Records = append(m.Records, record)
		for i, r := range each.parts() {
			move := m.moves()[i]
			if r.Base == "" {
				move.Applied = append(move.Applied, r.Patch.Names()...)
			} else if r.changed {
				move.Applied = append(move.Applied, apply.Received(r.Checkout.Root, r.Patch)...)
			}
		}
	}
	if l.To != nil {
		err := l.To.Move(ctx, last.Piece, tips[0].commit, &m.Records[0])
		if err == nil {
			last.result = m.Records[0]
		}
		return err
	}
	if len(m.Beside) > 0 {
		m.Flags = l.flags(last.job, l.Branch)
	}
	switch err := l.do(ctx, m, m.moves()); {
	case errors.Is(err, branch.ErrStranded):
		if err := l.resume(context.WithoutCancel(ctx), m); err != nil {
			return err
		}
		l.skipLanded(ctx)
		return ErrMoved
	case errors.Is(err, ErrMoved):
		return errors.Join(err, m.remove())
	case err != nil:
		return err
	}
	for i, each := range chain {
		each.result = m.Records[i]
	}
	return l.finish(ctx, m)
}

// do makes some of m's moves, and notes m on disk first.
func (l *landing) do(ctx context.Context, m *pending, moves []*branch.Move) error {
	warnings, err := branch.Do(ctx, moves, "delegate land: "+m.Records[len(m.Records)-1].Subject, m.write)
	l.warn(warnings...)
	return err
}

// landed returns the record of a job whose work these commits hold. That of the repository at the place main stands for all.
func (j *job) landed(tips tips, commits []worktree.Commit, main int) contracts.Landing {
	record := j.result
	record.Branch, record.Commit = tips[main].branchAt(commits[main].ID), &commits[main].ID
	record.Repos = nil
	if len(j.Beside) == 0 {
		return record
	}
	for i, r := range j.parts() {
		t, id := tips[i], commits[i].ID
		record.Repos = append(record.Repos, contracts.LandedRepo{Prefix: t.prefix, Branch: t.branchAt(id), Commit: id, Changed: r.changed})
	}
	return record
}

// alreadyThere settles a job whose work the tips have.
func (l *landing) alreadyThere(ctx context.Context, j *job, tips tips) error {
	main := slices.IndexFunc(j.parts(), func(r part) bool { return r.changed })
	if t := tips[main]; t.of != t.onto {
		return l.leaveOut(j, tips, &contracts.LeftOut{Reason: contracts.LandRefused,
			Detail: fmt.Sprintf("%s has this work already, so there is no commit to start %s with", j.parts()[main].Branch, t.onto)})
	}
	found := j.landed(tips, tips.commits(), main)
	found.Already = true
	if l.To != nil {
		if err := l.To.Move(ctx, j.Piece, tips[0].commit, &found); err != nil {
			return l.leaveOut(j, tips, err)
		}
		j.result = found
		return nil
	}
	j.result = found
	l.warn(l.works.Release(ctx, j.result)...)
	return Write(l.store, j.result)
}
