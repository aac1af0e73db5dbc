package space

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
	"delegate/supervisor/space/include"
	"delegate/supervisor/space/worktree"
)

// growing is a repository of a space that is being made.
type growing struct {
	Tree
	from, made git.Checkout
	start      gitstate.Start
	store      string
	ignored    *include.Plan
}

func (m *Made) build(ctx context.Context, c git.Checkout, o MakeOptions) error {
	if err := removeUnready(ctx, o.Path); err != nil {
		return err
	}
	folder := folderOf(o.Path)
	_ = repoFolder(filepath.Dir(folder)).sweep(ctx) // A failure to remove another space does not stop this one.
	if journal.Exists(folder) {
		return fmt.Errorf("%q exists but is no space; move it away, or choose another name", folder)
	}
	m.record = newRecord(c, o.Space)
	m.record.Runs, m.record.Active, m.record.Port, m.record.Remade = []string{o.Run}, []string{o.Run}, o.Port, o.Remade
	trees, err := m.locate(c, o.Start)
	if err != nil {
		return err
	}
	// The user's trees are read while git checks out.
	defer os.RemoveAll(sidecar(o.Path, baselines))
	group, groupCtx := errgroup.WithContext(ctx)
	for _, t := range trees {
		t.read(groupCtx, group, o)
	}
	group.Go(func() error { return m.checkOut(groupCtx, trees) })
	if err := group.Wait(); err != nil {
		return err
	}
	var uncommitted change.Set
	for _, t := range trees {
		uncommitted = uncommitted.With(t.Prefix, t.start.Set)
	}
	if !o.scratch {
		if err := gitstate.SaveListing(filepath.Join(o.Run, journal.StartFile), uncommitted); err != nil {
			return err
		}
	}
	if err := m.fill(ctx, trees); err != nil {
		return err
	}
	if err := m.record.merge(ctx, o.Sets); err != nil {
		return err
	}
	m.record.follow(append([]change.Set{uncommitted}, o.Sets...)...)
	var plans []*include.Plan
	for _, t := range trees {
		plans = append(plans, t.ignored)
	}
	if err := include.Copy(ctx, o.Clean || o.Start != "", plans...); err != nil {
		return err
	}
	for _, t := range trees {
		m.record.Included = append(m.record.Included, git.NamesAt(t.Prefix, t.ignored.Copied)...)
		m.record.Exposed = append(m.record.Exposed, git.NamesAt(t.Prefix, t.ignored.Exposed)...)
		m.Warnings = append(m.Warnings, t.Says(t.ignored.Warnings...)...)
	}
	return nil
}

func newRecord(c git.Checkout, space contracts.Space) Record {
	space.Repos = slices.Clone(space.Repos)
	r := Record{Schema: recordSchema, Space: space, Origin: git.Name(c.Root), Repository: git.Name(c.CommonDir), Created: time.Now().UTC()}
	if len(space.Repos) > 0 {
		r.Schema = severalSchema
	}
	return r
}

// locate finds the user's checkouts, given the first. The commits of a stored starting tree replace the record's.
func (m *Made) locate(first git.Checkout, start string) (trees []*growing, err error) {
	for i, repo := range m.record.All() {
		t := &growing{}
		var there bool
		if t.from, there = git.At(repo.From(first.Root)); !there {
			return nil, fmt.Errorf("%q is no longer a git repository", repo.From(first.Root))
		}
		if start != "" {
			t.store = gitstate.RepoStore(start, git.Name(repo.Prefix))
			if t.start, err = gitstate.LoadStart(t.store); err != nil {
				return nil, err
			}
			repo.Base = t.start.Commit
		}
		if i == 0 {
			m.record.Base = repo.Base
		} else {
			m.record.Repos[i-1] = repo
		}
		t.Tree = m.record.tree(repo, git.Name(t.from.CommonDir))
		trees = append(trees, t)
	}
	return trees, nil
}

// read has group find what comes along from the user's checkout.
func (t *growing) read(ctx context.Context, group *errgroup.Group, o MakeOptions) {
	scratch := gitstate.RepoStore(sidecar(o.Path, baselines), t.Prefix)
	if o.Start == "" && !o.Clean {
		t.store = filepath.Join(scratch, "start")
		group.Go(func() (err error) {
			t.start, err = gitstate.Capture(ctx, t.from.Root, t.Base, t.store, o.Exclude)
			return err
		})
	}
	dir := t.from.Root
	if t.Prefix == "" {
		dir = filepath.Join(disk.RealPath(o.Dir), o.Below)
	}
	group.Go(func() (err error) {
		t.ignored, err = include.Read(ctx, t.from, t.Path, dir, o.SearchPath, filepath.Join(scratch, "match"), o.Exclude)
		return err
	})
}

func (m *Made) checkOut(ctx context.Context, trees []*growing) (err error) {
	for _, t := range trees {
		if err := m.register(ctx, t); err != nil {
			return err
		}
		if t.made, err = t.CheckOut(ctx, t.from); err != nil {
			return err
		}
	}
	return m.record.Above().Copy()
}

// register writes the record before git makes anything, and only once the branch
// is known to be free: whatever an unready record names is ours to remove.
func (m *Made) register(ctx context.Context, t *growing) error {
	held, err := m.record.lockRepository(ctx, t.Tree)
	if err != nil {
		return err
	}
	defer held.Release()
	if err := t.CheckBranch(ctx, t.from); err != nil {
		return err
	}
	m.Fresh = true
	if t.Prefix != "" {
		m.record.Repositories = append(m.record.Repositories, git.Name(t.Repository))
	}
	if err := m.record.write(making); err != nil {
		return err
	}
	return t.Add(ctx, t.from)
}

func (m *Made) fill(ctx context.Context, trees []*growing) error {
	for _, t := range trees {
		warnings, err := worktree.Fill(ctx, t.from, t.made, t.start, t.store)
		if err != nil {
			return err
		}
		m.Warnings = append(m.Warnings, t.Says(warnings...)...)
	}
	return nil
}

// merge merges sets into a space that nobody uses yet.
func (r Record) merge(ctx context.Context, sets []change.Set) error {
	for _, set := range sets {
		for prefix := range set.Repos {
			if !slices.Contains(r.Scope().Beside, prefix) {
				return fmt.Errorf("earlier work has the repository %s, and the space has not; give it with --repo", git.Quoted(prefix))
			}
		}
	}
	return apply.MergeInto(ctx, r.Path, sets...)
}
