package branch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/journal/failpoint"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
)

// ErrMoved means that the branch is no longer where it was. Nothing has been changed.
var ErrMoved = errors.New("the branch has moved")

// Move takes a branch from one commit to a later one. Its JSON is all that Recover needs.
//
// With the holder's index locked, the order is: the index, the branch, the files. A `git commit` reads
// the branch before the index, so it never sees the new commit with an index that would revert it.
type Move struct {
	Branch string `json:"branch"`
	From   string `json:"from"`
	To     string `json:"to"`
	// Create is true if there is no such branch yet.
	Create bool `json:"create,omitempty"`
	// Applied names files that got the work before it landed. Where the user has changed it since, their version stays.
	Applied []git.Name `json:"applied,omitempty"`

	// Tag is a NAME=value for the git that moves the branch, by which it is stopped before Recover.
	Tag string `json:"-"`

	// Holder is the worktree that has the branch, Staged what its index gets, and Written the sums of what its files get.
	Holder  git.Name            `json:"holder,omitempty"`
	Staged  []gitstate.Edit     `json:"staged,omitempty"`
	Written map[git.Name]string `json:"written,omitempty"`
}

// Do makes the move, and calls begin before it changes anything. From then on it is not interrupted. A conflict with
// the user's changes is a *contracts.LeftOut.
func (m *Move) Do(ctx context.Context, c git.Checkout, reflog string, begin func() error) (warnings []string, err error) {
	holder, err := Holder(ctx, c, m.Branch)
	if err != nil {
		return nil, err
	} else if holder != nil {
		return m.doUnder(ctx, *holder, reflog, begin)
	}
	if err := begin(); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	if err := m.swap(ctx, c, reflog); err != nil {
		return nil, err
	}
	// The user may have switched to it a moment ago.
	if holder, _ = Holder(ctx, c, m.Branch); holder != nil {
		return m.catchUp(ctx, *holder), nil
	}
	return nil, nil
}

func (m *Move) doUnder(ctx context.Context, c git.Checkout, reflog string, begin func() error) (warnings []string, err error) {
	if m.Create {
		return nil, contracts.Refusef("the branch %s is checked out and has no commit yet; make one first", m.Branch)
	}
	edits, err := gitstate.Edits(ctx, c, m.From, m.To)
	if err != nil {
		return nil, err
	}
	unlock, err := lockIndex(ctx, c)
	if err != nil {
		return nil, err
	}
	defer unlock()
	failpoint.At("land_index_locked")
	if c.Branch(ctx) != m.Branch {
		return nil, ErrMoved
	} else if err := CheckIdle(c); err != nil {
		return nil, err
	}
	p, err := m.plan(ctx, c, edits)
	if err != nil {
		return nil, err
	}
	if len(p.index.unmerged) > 0 {
		return nil, contracts.Refusef("%s has unresolved conflicts in %s; resolve them, then land again",
			git.Printable(c.Root), git.Some(p.index.unmerged...))
	}
	if p.tip != m.From {
		return nil, ErrMoved
	}
	if len(p.conflicts) > 0 {
		return nil, &contracts.LeftOut{Reason: contracts.LandYourChanges, Paths: git.Report(p.conflicts), Detail: fmt.Sprintf(
			"it conflicts with your uncommitted changes to %s; commit or stash those, then land again", git.Some(p.conflicts...))}
	}
	m.Holder, m.Staged, m.Written = git.Name(c.Root), p.staged, map[git.Name]string{}
	for _, f := range p.files.Writes {
		m.Written[f.Path] = f.After.Sum
	}
	if err := errors.Join(ctx.Err(), begin()); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	if err := p.index.write(ctx, m.Staged); err != nil {
		return nil, err
	}
	failpoint.At("land_index_written")
	if err := m.swap(ctx, c, reflog); err != nil {
		return nil, errors.Join(err, takeBack(ctx, c, m.Staged))
	}
	// A file that the user has saved since it was read is merged again.
	if p.files.Write(ctx) != nil {
		return m.bringUpToDate(ctx, c), nil
	}
	return p.warnings(), nil
}

// swap moves the branch if it is where it was.
func (m *Move) swap(ctx context.Context, c git.Checkout, reflog string) error {
	old := m.From
	if m.Create {
		old = ""
	}
	update := git.In(c.Root).WithEnv(m.Tag).With("-c", "core.filesRefLockTimeout=2000")
	_, err := update.Git(ctx, "update-ref", "-m", reflog, Ref(m.Branch), m.To, old)
	if err == nil {
		failpoint.At("land_branch_moved")
		return nil
	}
	if tip, unread := c.Commit(ctx, Ref(m.Branch)); unread == nil && tip != old {
		return ErrMoved
	}
	return fmt.Errorf("the branch %s cannot be moved: %w", m.Branch, err)
}

// plan is a move merged with a checkout, which it has not touched.
type plan struct {
	tip    string
	index  *index
	staged []gitstate.Edit
	files  *apply.WritePlan
	// kept are the conflicts in files that got the work before.
	conflicts, kept []git.Name
}

func (m *Move) plan(ctx context.Context, c git.Checkout, edits []gitstate.Edit) (p plan, err error) {
	var set change.Set
	var reading errgroup.Group
	reading.Go(func() (err error) { p.index, err = readIndex(ctx, c, edits); return err })
	reading.Go(func() (err error) { set, err = gitstate.Contents(ctx, c, edits); return err })
	reading.Go(func() (err error) { p.tip, err = c.Commit(ctx, Ref(m.Branch)); return err })
	if err := reading.Wait(); err != nil {
		return p, err
	}
	var inIndex []git.Name
	if p.staged, inIndex, err = p.index.merge(ctx, edits); err != nil {
		return p, err
	}
	tree := change.NewTree(c.Root)
	set = set.Only(func(f change.File) bool {
		// Merging a change into a file twice may double its lines.
		if sum := m.Written[f.Path]; sum != "" {
			now, _ := tree.Read(ctx, f.Path)
			return now.Sum != sum || now.Sum == f.Before.Sum
		}
		return !p.index.skips(f.Path)
	})
	if p.files, err = apply.Plan(ctx, c.Root, set); err != nil {
		return p, err
	}
	for _, path := range append(inIndex, p.files.Conflicts...) {
		if slices.Contains(m.Applied, path) {
			p.kept = append(p.kept, path)
		} else {
			p.conflicts = append(p.conflicts, path)
		}
	}
	p.files.Writes = slices.DeleteFunc(p.files.Writes, func(f change.File) bool { return slices.Contains(p.files.Conflicts, f.Path) })
	return p, nil
}

func (p plan) warnings() (warnings []string) {
	if len(p.kept) > 0 {
		warnings = append(warnings, "you have changed "+git.Some(p.kept...)+" since the work was applied; that stays uncommitted")
	}
	if len(p.conflicts) > 0 {
		warnings = append(warnings, "you changed "+git.Some(p.conflicts...)+" while the branch moved; your version stays, "+
			"and lacks what landed (see `git diff HEAD`)")
	}
	return warnings
}

// catchUp is bringUpToDate for an index that is not yet locked.
func (m *Move) catchUp(ctx context.Context, c git.Checkout) []string {
	unlock, err := lockIndex(ctx, c)
	if err != nil {
		return m.behind(c, err)
	}
	defer unlock()
	if c.Branch(ctx) != m.Branch {
		return nil
	}
	return m.bringUpToDate(ctx, c)
}

// bringUpToDate gives a checkout what it lacks of a move that has been made. It is too late to refuse.
func (m *Move) bringUpToDate(ctx context.Context, c git.Checkout) []string {
	edits, err := gitstate.Edits(ctx, c, m.From, m.To)
	if err != nil {
		return m.behind(c, err)
	}
	for range 3 {
		var p plan
		if p, err = m.plan(ctx, c, edits); err != nil {
			break
		}
		if m.Holder == "" {
			err = p.index.write(ctx, p.staged)
		} else { // The index has it all.
			p.conflicts = slices.DeleteFunc(p.conflicts, func(path git.Name) bool { return !slices.Contains(p.files.Conflicts, path) })
		}
		if err = errors.Join(err, p.files.Write(ctx)); err == nil {
			return p.warnings()
		}
	}
	return m.behind(c, err)
}

func (m *Move) behind(c git.Checkout, err error) []string {
	return []string{fmt.Sprintf("%s has moved to %.10s, but not all files in %s could follow (%v); `git diff HEAD` shows what they lack",
		m.Branch, m.To, c.Root, err)}
}

// Recover finishes a move that was killed after the branch had moved, and takes back any other.
func (m *Move) Recover(ctx context.Context, c git.Checkout) (made bool, warnings []string, err error) {
	tip, err := c.Commit(ctx, Ref(m.Branch))
	if err != nil {
		return false, nil, err
	}
	made = c.Contains(ctx, tip, m.To)
	holder, held := git.At(string(m.Holder))
	switch {
	case ctx.Err() != nil:
		return false, nil, ctx.Err()
	case m.Holder == "" || !held:
		return made, nil, nil
	case made:
		var written change.Set
		for path := range m.Written {
			written.Changes = append(written.Changes, change.File{Path: path})
		}
		apply.RemovePartials(holder.Root, written)
		return true, m.catchUp(context.WithoutCancel(ctx), holder), nil
	}
	// The user has removed our lock and committed, and with their own work whatever we had staged.
	if tip != m.From {
		x, err := readIndex(ctx, holder, m.Staged)
		if err == nil && !slices.ContainsFunc(m.Staged, func(e gitstate.Edit) bool { return x.entries[e.Path] != e.After }) {
			warnings = m.catchUp(context.WithoutCancel(ctx), holder)
		}
		return false, warnings, err
	}
	unlock, err := lockIndex(ctx, holder)
	if err != nil {
		return false, nil, err
	}
	defer unlock()
	return false, nil, takeBack(context.WithoutCancel(ctx), holder, m.Staged)
}

// Unlock removes the index locks that a killed move has left in any worktree of c's repository. It needs the landing lock.
func Unlock(c git.Checkout) {
	folders := []string{c.CommonDir}
	linked, _ := os.ReadDir(filepath.Join(c.CommonDir, "worktrees"))
	for _, entry := range linked {
		folders = append(folders, filepath.Join(c.CommonDir, "worktrees", entry.Name()))
	}
	for _, folder := range folders {
		if path := filepath.Join(folder, "index.lock"); isOurLock(path) {
			os.Remove(path)
		}
	}
}
