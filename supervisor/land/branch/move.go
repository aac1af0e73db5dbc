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
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/proc"
	"delegate/supervisor/space/apply"
)

// Move takes a branch from one commit to a later one. With From equal to To, the branch only has to be there still.
// Its JSON is all that Recover needs.
type Move struct {
	// In is any checkout of the repository, and Prefix is where that lies among those of the work.
	In     git.Checkout `json:"-"`
	Prefix git.Name     `json:"prefix,omitempty"`
	Branch string       `json:"branch"`
	From   string       `json:"from"`
	To     string       `json:"to"`
	// Create is true if there is no such branch yet.
	Create bool `json:"create,omitempty"`
	// Applied names files that got the work before it landed. Where the user has changed it since, their version stays.
	Applied []git.Name `json:"applied,omitempty"`

	// Holder is the worktree that has the branch, Staged what its index gets, and Written the sums of what its files get.
	Holder  git.Name            `json:"holder,omitempty"`
	Staged  []gitstate.Edit     `json:"staged,omitempty"`
	Written map[git.Name]string `json:"written,omitempty"`

	// planned is set while the holder's index is locked.
	planned *plan
}

// Stays reports whether the branch is to stay where it is.
func (m *Move) Stays() bool { return m.From == m.To }

// prepare locks the holder's index, if there is one, and finds what speaks against the move. Call unlock even after an error.
func (m *Move) prepare(ctx context.Context) (unlock func(), err error) {
	m.Holder, m.Staged, m.Written, m.planned = "", nil, nil, nil
	unlock = func() {}
	holder, err := Holder(ctx, m.In, m.Branch)
	if err != nil || holder == nil {
		return unlock, err
	} else if m.Create {
		return unlock, contracts.Refusef("the branch %s is checked out and has no commit yet; make one first", m.Branch)
	}
	edits, err := gitstate.Edits(ctx, *holder, m.From, m.To)
	if err != nil {
		return unlock, err
	}
	release, err := lockIndex(ctx, *holder)
	if err != nil {
		return unlock, err
	}
	failpoint.At("land_index_locked")
	return release, m.prepareUnder(ctx, *holder, edits)
}

func (m *Move) prepareUnder(ctx context.Context, c git.Checkout, edits []gitstate.Edit) error {
	if c.Branch(ctx) != m.Branch {
		return ErrMoved
	} else if err := CheckIdle(c); err != nil {
		return err
	}
	p, err := m.plan(ctx, c, edits)
	switch {
	case err != nil:
		return err
	case len(p.index.unmerged) > 0:
		return contracts.Refusef("%s has unresolved conflicts in %s; resolve them, then land again",
			git.Printable(c.Root), git.Some(p.index.unmerged...))
	case p.tip != m.From:
		return ErrMoved
	}
	if held := p.files.Held(); len(held) > 0 {
		return &contracts.LeftOut{Reason: contracts.LandRefused, Paths: git.Report(held),
			Detail: "another program has " + git.Some(held...) + " open; close it there, then land again"}
	} else if len(p.conflicts) > 0 {
		return &contracts.LeftOut{Reason: contracts.LandYourChanges, Paths: git.Report(p.conflicts), Detail: fmt.Sprintf(
			"it conflicts with your uncommitted changes to %s; commit or stash those, then land again", git.Some(p.conflicts...))}
	}
	m.Holder, m.Staged, m.Written, m.planned = git.Name(c.Root), p.staged, map[git.Name]string{}, &p
	for _, f := range p.files.Writes {
		m.Written[f.Path] = f.After.Sum
	}
	return nil
}

// before is the branch's commit before the move, or "" if there is no such branch.
func (m *Move) before() string {
	if m.Create {
		return ""
	}
	return m.From
}

// stands returns ErrMoved unless the branch is where it was.
func (m *Move) stands(ctx context.Context) error {
	if m.planned != nil || m.Branch == "" {
		return nil
	}
	tip, err := m.In.Commit(ctx, Ref(m.Branch))
	if err == nil && tip != m.before() {
		return ErrMoved
	}
	return err
}

// tag marks the git that moves the branch, by which it is stopped before Recover.
func (m *Move) tag() string { return "land-move-" + git.Sum(m.In.CommonDir)[:12] }

// swap moves the branch to next if it is at old. Either is "" for no branch.
func (m *Move) swap(ctx context.Context, reflog, old, next string) error {
	args := []string{Ref(m.Branch), next, old}
	if next == "" {
		args = []string{"-d", Ref(m.Branch), old}
	}
	update := git.In(m.In.Root).WithEnv(proc.RunIDVar+"="+m.tag()).With("-c", "core.filesRefLockTimeout=2000", "update-ref", "-m", reflog)
	_, err := update.Git(ctx, args...)
	if err == nil {
		failpoint.At("land_branch_moved")
		return nil
	}
	if tip, unread := m.In.Commit(ctx, Ref(m.Branch)); unread == nil && tip != old {
		return ErrMoved
	}
	return fmt.Errorf("the branch %s of %s cannot be moved: %w", m.Branch, git.Printable(m.In.Root), err)
}

// follow brings the files after a branch that has moved.
func (m *Move) follow(ctx context.Context) (warnings []string) {
	if m.planned == nil {
		// The user may have switched to it a moment ago.
		if holder, _ := Holder(ctx, m.In, m.Branch); holder != nil {
			return m.catchUp(ctx, *holder)
		}
		return nil
	}
	// A file that the user has saved since it was read is merged again.
	if m.planned.files.Write(ctx) != nil {
		return m.bringUpToDate(ctx, m.planned.index.Checkout)
	}
	return m.planned.warnings()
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
	tree := set.Tree(ctx, c.Root)
	set = set.Only(func(f change.File) bool {
		if !f.After.Exists() && tree.Hides(f.Path) { // It has its new spelling.
			return false
		}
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
func (m *Move) Recover(ctx context.Context) (made bool, warnings []string, err error) {
	proc.Tree{RunID: m.tag()}.Stop()
	tip, err := m.In.Commit(ctx, Ref(m.Branch))
	if err != nil {
		return false, nil, err
	}
	made = m.In.Contains(ctx, tip, m.To)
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
	if tip != m.From && m.stagedIn(ctx, tip) {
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

// stagedIn reports whether the commits up to tip may have changed a file that the move has staged.
func (m *Move) stagedIn(ctx context.Context, tip string) bool {
	since, err := gitstate.Edits(ctx, m.In, m.From, tip)
	return err != nil || slices.ContainsFunc(since, func(e gitstate.Edit) bool {
		return slices.ContainsFunc(m.Staged, func(staged gitstate.Edit) bool { return staged.Path == e.Path })
	})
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
			_ = disk.Remove(path)
		}
	}
}
