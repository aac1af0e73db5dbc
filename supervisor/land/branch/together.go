package branch

import (
	"context"
	"errors"
	"slices"

	"delegate/contracts"
	"delegate/journal/failpoint"
	"delegate/status/gitstate/git"
)

var (
	// ErrMoved means that a branch is no longer where it was. Nothing has been changed.
	ErrMoved = errors.New("the branch has moved")
	// ErrStranded means that one branch could not move, and another could not move back. Recover tells which is where.
	ErrStranded = errors.New("only some of the branches have moved")
)

// Do makes all of the moves, each in a repository of its own, or none. It calls begin once nothing speaks against any, and
// before it changes anything. From then on it is not interrupted. A conflict with the user's changes is a *contracts.LeftOut.
//
// With the holders' indexes locked, the order is: the indexes, the branches, the files. A `git commit` reads
// the branch before the index, so it never sees the new commit with an index that would revert it.
func Do(ctx context.Context, all []*Move, reflog string, begin func() error) (warnings []string, err error) {
	moves := slices.DeleteFunc(slices.Clone(all), (*Move).Stays)
	// The first repository, as a rule, is the one that needs the others.
	slices.Reverse(moves)
	for _, m := range moves {
		unlock, err := m.prepare(ctx)
		defer unlock()
		if err != nil {
			return nil, Within(m.Prefix, err)
		}
	}
	for _, m := range all {
		if err := m.stands(ctx); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(ctx.Err(), begin()); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	for _, m := range moves {
		if m.planned == nil {
			continue
		} else if err := m.planned.index.write(ctx, m.Staged); err != nil {
			return nil, undo(ctx, moves, 0, err)
		}
		failpoint.At("land_index_written")
	}
	for i, m := range moves {
		if err := m.swap(ctx, reflog, m.before(), m.To); err != nil {
			return nil, undo(ctx, moves, i, err)
		}
	}
	for _, m := range moves {
		warnings = append(warnings, git.SaidOf(m.Prefix, m.follow(ctx))...)
		failpoint.At("land_files_written")
	}
	return warnings, nil
}

// undo takes back the moves, of which the first few have swapped their branches, and returns why.
func undo(ctx context.Context, moves []*Move, swapped int, why error) error {
	for i, m := range moves {
		if i < swapped && m.swap(ctx, "delegate land: taken back, for another repository could not follow", m.To, m.before()) != nil {
			return ErrStranded
		}
		if m.planned != nil {
			why = errors.Join(why, takeBack(ctx, m.planned.index.Checkout, m.Staged))
		}
	}
	return why
}

// Within restates a *contracts.LeftOut of the repository at prefix as one of the whole work. It returns err.
func Within(prefix git.Name, err error) error {
	if left, ok := errors.AsType[*contracts.LeftOut](err); ok && prefix != "" {
		left.Paths = git.Report(git.NamesAt(prefix, git.ParseNames(left.Paths)))
		left.Detail = git.SaidOf(prefix, []string{left.Detail})[0]
	}
	return err
}
