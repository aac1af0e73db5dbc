package space

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"delegate/status/gitstate"
)

// What checks write is in no patch, so a later run must not be able to rely on it:
// its own checks would pass on a tree that `apply` does not deliver. It stays in the
// space, for whoever wants to look, until the next run joins.

// checksStore holds a baseline while a run's checks are under way, and then what they wrote.
func (r Record) checksStore() string { return filepath.Join(beside(r.Path, marks), "checks") }

// BeginChecks records the space as a run has left it. alone is asked while no run
// can join: beside another run, nothing tells the checks' writes from its work.
func BeginChecks(ctx context.Context, path string, alone func() bool) error {
	return withRecord(ctx, path, func(r *Record) error {
		if err := os.RemoveAll(r.checksStore()); err != nil || !r.intact() {
			return err
		}
		// An empty store tells the next run that checks wrote unwatched.
		if err := os.MkdirAll(r.checksStore(), 0o700); err != nil || !alone() {
			return err
		}
		return gitstate.BeginVouched(ctx, path, r.checksStore(), r.Unmeasured(), r.Followed...)
	})
}

// EndChecks stores what has been written since BeginChecks, unless a run has joined meanwhile.
func EndChecks(ctx context.Context, path string) error {
	return withRecord(ctx, path, func(r *Record) error {
		_, err := gitstate.Measure(ctx, r.checksStore())
		return err
	})
}

// undoChecks merges what the last checks wrote back out of the space, so it keeps
// what anyone has done since. It says what it could not take back.
func (r Record) undoChecks(ctx context.Context) (warnings []string, err error) {
	store := r.checksStore()
	if !exists(store) {
		return nil, nil
	}
	set, err := gitstate.Load(store)
	if errors.Is(err, gitstate.ErrUnmeasured) {
		return []string{"it may still hold what earlier checks wrote, which no patch does"}, os.RemoveAll(store)
	} else if err != nil {
		return nil, errors.Join(err, os.RemoveAll(store))
	}
	var back gitstate.ChangeSet
	var left []gitstate.Name
	for _, c := range set.Changes {
		if c.Before.Kept() {
			back.Changes = append(back.Changes, gitstate.Change{Path: c.Path, Before: c.After, After: c.Before})
		} else {
			left = append(left, c.Path)
		}
	}
	p, err := planWrites(ctx, r.Path, back, history{})
	if err != nil {
		return nil, err
	}
	writes := slices.DeleteFunc(p.writes, func(c gitstate.Change) bool { return slices.Contains(p.conflicts, c.Path) })
	if err := (writer{p.stamps}).write(ctx, r.Path, writes); err != nil {
		return nil, err
	}
	if left = append(left, p.conflicts...); len(left) > 0 {
		warnings = append(warnings, fmt.Sprintf("what earlier checks wrote to %s could not be taken back, and is in no patch", some(gitstate.Report(left))))
	}
	return warnings, os.RemoveAll(store)
}
