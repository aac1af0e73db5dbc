package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// WritePlan is a change set merged with a tree, which it has not touched.
type WritePlan struct {
	root  string
	repos map[git.Name]change.Repo
	// Writes go from what the tree holds to what it is to hold.
	Writes    []change.File
	Conflicts []git.Name
	// missing holds those of the conflicts where the tree has no file to edit.
	missing []git.Name
	// clashing holds those where the disk takes the name for another one.
	clashing []git.Name
	// kept names the files where the user has changed what an earlier apply wrote.
	kept []git.Name
	// yielded names the files that only checks wrote, where the tree's own version stays.
	yielded []git.Name
	// stamps tell whether a file changed after it was read.
	stamps map[git.Name]disk.FileStamp
	// receipts has each repository's, by prefix.
	receipts map[git.Name][]receipt
}

func newPlan(root string, set change.Set) *WritePlan {
	return &WritePlan{root: root, repos: set.Repos, stamps: map[git.Name]disk.FileStamp{}, receipts: map[git.Name][]receipt{}}
}

// Plan merges set with the tree at root and those beside it, and writes nothing.
func Plan(ctx context.Context, root string, set change.Set) (*WritePlan, error) {
	if err := set.CheckPaths(); err != nil {
		return nil, err
	}
	p := newPlan(root, set)
	for _, prefix := range changed(set) {
		if err := p.add(ctx, prefix, set.In(prefix), history{}); err != nil {
			return nil, err
		}
	}
	return p, ctx.Err()
}

// add merges set, the change to the repository at prefix, with its tree.
func (p *WritePlan) add(ctx context.Context, prefix git.Name, set change.Set, past history) error {
	root := prefix.From(p.root)
	tree, modes := set.Tree(ctx, root), change.ModesOf(ctx, root)
	if err := tree.CheckNames(set.Changes); err != nil {
		return err
	}
	clashes := set.Clashes(root)
	var writes []change.File
	for _, c := range set.Changes {
		name := c.Path.At(prefix)
		if slices.Contains(clashes, c.Path) {
			p.Conflicts, p.clashing = append(p.Conflicts, name), append(p.clashing, name)
			continue
		}
		info, err := tree.Lstat(c.Path)
		var onDisk change.Version
		if err == nil && info != nil && !info.IsDir() {
			p.stamps[name] = disk.StampOf(info)
			onDisk, err = tree.Read(ctx, c.Path)
		}
		if err != nil { // what cannot be read cannot be merged with
			p.Conflicts = append(p.Conflicts, name)
			continue
		}
		now := modes.Read(onDisk, c)
		base, reworked := past.reworked(ctx, c, now)
		var result change.Version
		var clean bool
		if reworked {
			result, clean, err = change.Merge(ctx, base, now, c.After)
		} else {
			result, clean, err = past.merge(ctx, c, now)
		}
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", git.Some(name), err)
		case !clean && c.Derived:
			p.yielded = append(p.yielded, name)
			continue
		case !clean:
			p.Conflicts = append(p.Conflicts, name)
			if info == nil {
				p.missing = append(p.missing, name)
			} else if !c.Before.Exists() && !tree.Spelled(c.Path) {
				p.clashing = append(p.clashing, name)
			}
			continue
		}
		if after := modes.Written(result, onDisk, c); !after.Same(onDisk) {
			writes = append(writes, change.File{Path: c.Path, Before: onDisk, After: after})
		}
		if reworked {
			p.kept = append(p.kept, name)
		}
		given := receipt{receiptKey(c.Path, c.Before, c.After), versionKey(result), past.head, reworked}
		p.receipts[prefix] = append(p.receipts[prefix], given)
	}
	p.Conflicts = append(p.Conflicts, git.NamesAt(prefix, findBlocked(root, tree, writes))...)
	p.Writes = change.Set{Changes: p.Writes}.With(prefix, change.Set{Changes: writes}).Changes
	return ctx.Err()
}

// findBlocked names the writes that a file, a link or a folder stands in the way of.
func findBlocked(root string, tree *change.Tree, writes []change.File) (names []git.Name) {
	key := func(n git.Name) git.Name { return n }
	if git.FoldsCase(root) {
		key = git.Name.Folded
	}
	stays := map[git.Name]bool{}
	for _, w := range writes {
		stays[key(w.Path)] = stays[key(w.Path)] || w.After.Exists()
	}
	blocks := func(n git.Name, info fs.FileInfo) bool {
		if after, planned := stays[key(n)]; planned {
			return after
		}
		return info != nil && !info.IsDir()
	}
	for _, w := range writes {
		if !w.After.Exists() {
			continue
		}
		blocked := false
		for parent := range w.Path.Parents() {
			info, err := tree.Lstat(parent)
			blocked = blocked || err != nil || blocks(parent, info)
		}
		if info, _ := tree.Lstat(w.Path); info != nil && info.IsDir() {
			_ = filepath.Walk(filepath.Join(root, string(w.Path)), func(path string, info fs.FileInfo, err error) error {
				name := git.NameOf(root, path)
				blocked = blocked || err != nil || name != w.Path && blocks(name, info)
				if blocked {
					return fs.SkipAll
				}
				return nil
			})
		}
		if blocked {
			names = append(names, w.Path)
		}
	}
	return names
}

// MergeInto merges sets, in order, into a space that nobody uses yet.
func MergeInto(ctx context.Context, root string, sets ...change.Set) error {
	sets, err := change.Squash(ctx, sets)
	if err != nil {
		return err
	}
	derived := map[git.Name]bool{}
	for _, set := range sets {
		p, err := Plan(ctx, root, set)
		if err != nil {
			return err
		}
		for _, path := range p.Conflicts {
			// What an earlier task's checks wrote gives way to a task's own work.
			c, _ := set.Find(path)
			p.Writes = append(p.Writes, c)
			if !derived[path] {
				return contracts.Errorf[contracts.Rejected]("the changes that the space starts from conflict in %s",
					git.Some(p.Conflicts...))
			}
		}
		for _, c := range set.Changes {
			was, seen := derived[c.Path]
			derived[c.Path] = c.Derived && (was || !seen)
		}
		if err := WriteFiles(ctx, root, p.Writes); err != nil {
			return err
		}
	}
	return nil
}

// Overwrite lays a starting tree over its commit, less the files that could not be read.
func Overwrite(ctx context.Context, root string, set change.Set) error {
	if err := set.CheckPaths(); err != nil {
		return err
	}
	return WriteFiles(ctx, root, set.Only(func(c change.File) bool { return c.After.Kept() }).Changes)
}

// Within calls use with the folder root opened, so that nothing outside it can be written.
func Within(root string, use func(*os.Root) error) error {
	opened, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	return errors.Join(use(opened), opened.Close())
}

// PlanReversal plans to merge set back out of the tree at root, except where that conflicts.
func PlanReversal(ctx context.Context, root string, set change.Set) (*WritePlan, error) {
	p, err := Plan(ctx, root, set.Reversed())
	if err == nil {
		p.Writes = slices.DeleteFunc(p.Writes, func(c change.File) bool { return slices.Contains(p.Conflicts, c.Path) })
	}
	return p, err
}

// Held names the files to be written or merged that another program has open, and has not let go of within a moment.
func (p *WritePlan) Held() (held []git.Name) {
	held = append(change.Set{Changes: p.Writes}.Names(), p.Conflicts...)
	_ = disk.Retry(func() (last error) {
		held = slices.DeleteFunc(held, func(n git.Name) bool {
			err := disk.Replaceable(n.From(p.root))
			last = cmp.Or(err, last)
			return err == nil
		})
		return last
	})
	return held
}

// Write carries out the plan, with no backup. It stops at a file that has changed since it was read.
func (p *WritePlan) Write(ctx context.Context) error {
	return writer{stamps: p.stamps}.write(ctx, p.root, p.Writes)
}

// WriteFiles gives each file its After version, in a tree that is not the user's.
func WriteFiles(ctx context.Context, root string, files []change.File) error {
	if err := change.NewTree(root).CheckNames(files); err != nil {
		return err
	}
	files, modes := slices.Clone(files), change.ModesOf(ctx, root)
	for i, c := range files {
		files[i].After = modes.Written(c.After, change.Version{}, c)
	}
	return writer{}.write(ctx, root, files)
}
