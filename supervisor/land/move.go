package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/supervisor/land/branch"
	"delegate/supervisor/space/apply"
)

const moveSchema = "delegate-task.landing-move.v1"

// pending is a move that has begun. It is on disk from before the first change to the
// user's repository until the last of its pieces has been released.
type pending struct {
	Schema string `json:"schema"`
	branch.Move
	// Made is true once the branch and the checkout have it.
	Made bool `json:"made"`
	// Store is the runs folder of the pieces, and Records what they get.
	Store   journal.Store       `json:"store"`
	Records []contracts.Landing `json:"records"`
}

func (l *landing) movePath() string { return filepath.Join(l.user.CommonDir, moveFile) }

// tip returns the commit that a job goes on, and whether its branch has yet to be made.
func (l *landing) tip(ctx context.Context, j *job) (tip string, create bool, err error) {
	if l.To != nil {
		tip, err = l.To.Tip(ctx, j.Piece)
		return tip, false, err
	}
	name := j.result.Branch
	if _, err := branch.Holder(ctx, j.Checkout, name); err != nil {
		return "", false, err
	} else if err := branch.CheckIdle(j.Checkout); err != nil && l.Branch == "" {
		return "", false, err
	}
	commits, err := j.Checkout.Resolve(ctx, branch.Ref(name), branch.Ref(j.Branch), cmp.Or(j.Base, "HEAD"))
	switch {
	case err != nil || commits[0] != "":
		return cmp.Or(commits...), false, err
	case l.Branch == "" || cmp.Or(commits...) == "":
		return "", false, &contracts.LeftOut{Reason: contracts.LandRefused,
			Detail: fmt.Sprintf("there is no branch %s with a commit; name another with --branch", name),
			Next:   "delegate land " + j.ShortID + l.flags(j, Elsewhere(ctx, j.Checkout, j.ShortID))}
	}
	return cmp.Or(commits...), true, nil
}

// move lands a chain whose last commit has passed.
func (l *landing) move(ctx context.Context, chain []*link, tip string, create bool) error {
	last := chain[len(chain)-1]
	m := &pending{Schema: moveSchema, Store: l.store}
	m.Move = branch.Move{Branch: last.result.Branch, From: tip, To: last.commit.ID, Create: create, Tag: l.tree.Tag()}
	for _, each := range chain {
		record := each.result
		record.Commit, record.Subject = &each.commit.ID, each.commit.Subject
		record.Verify, record.Batched = append([]contracts.Check{}, each.checks...), last.passed && !each.passed
		m.Records = append(m.Records, record)
		if each.Base == "" {
			m.Applied = append(m.Applied, each.Patch.Names()...)
		} else {
			m.Applied = append(m.Applied, apply.Received(each.Checkout.Root, each.Patch)...)
		}
	}
	if l.To != nil {
		err := l.To.Move(ctx, last.Piece, tip, &m.Records[0])
		if err == nil {
			last.result = m.Records[0]
		}
		return err
	}
	warnings, err := m.Do(ctx, last.Checkout, "delegate land: "+last.commit.Subject, func() error {
		defer failpoint.At("land_move_noted")
		return journal.WriteJSON(l.movePath(), m)
	})
	if errors.Is(err, ErrMoved) {
		os.Remove(l.movePath())
	}
	if err != nil {
		return err
	}
	l.warn(warnings...)
	for i, each := range chain {
		each.result = m.Records[i]
	}
	return l.finish(ctx, m)
}

// finish does what is left once the branch has moved.
func (l *landing) finish(ctx context.Context, m *pending) error {
	failpoint.At("land_files_written")
	m.Made = true
	if err := journal.Replace(l.movePath(), m); err != nil {
		return err
	}
	var refreshing sync.WaitGroup
	refreshing.Go(func() { m.Refresh(ctx) })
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
	return os.Remove(l.movePath())
}

// recover finishes or takes back the move of a landing that was killed.
func (l *landing) recover(ctx context.Context) error {
	defer branch.Unlock(l.user.Checkout)
	m, err := journal.ReadJSON[pending](l.movePath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || m.Schema != moveSchema {
		return contracts.Errorf[contracts.NewerFormat]("%s is damaged, or was written by a newer delegate; upgrade, "+
			"or look at `git status` and remove it", l.movePath())
	}
	if !m.Made {
		made, warnings, err := m.Recover(ctx, l.user.Checkout)
		l.warn(warnings...)
		if err != nil {
			return err
		} else if !made {
			return os.Remove(l.movePath())
		}
	}
	l.tell("finishing a landing on %s that was killed", m.Branch)
	return l.finish(ctx, &m)
}

// alreadyThere settles a job whose work the tip has.
func (l *landing) alreadyThere(ctx context.Context, j *job, tip string, create bool) error {
	if create {
		return l.leaveOut(j, tip, &contracts.LeftOut{Reason: contracts.LandRefused,
			Detail: fmt.Sprintf("%s has this work already, so there is no commit to start %s with", j.Branch, j.result.Branch)})
	}
	found := j.result
	found.Commit, found.Already = &tip, true
	if l.To != nil {
		if err := l.To.Move(ctx, j.Piece, tip, &found); err != nil {
			return l.leaveOut(j, tip, err)
		}
		j.result = found
		return nil
	}
	j.result = found
	l.warn(l.works.Release(ctx, j.result)...)
	return Write(l.store, j.result)
}
