package space

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/status/gitstate"
)

// writePlan is a change set merged with a tree, which it has not touched.
type writePlan struct {
	// writes go from what the tree holds to what it is to hold.
	writes    []gitstate.Change
	conflicts []gitstate.Name
	// missing holds those of the conflicts where the tree has no file to edit.
	missing []gitstate.Name
	// kept names the files where the user has changed what an earlier apply wrote.
	kept []gitstate.Name
	// yielded names the files that only checks wrote, where the tree's own version stays.
	yielded []gitstate.Name
	// stamps tell whether a file changed after it was read.
	stamps   map[gitstate.Name]disk.FileStamp
	receipts []receipt
}

// planWrites merges set with the tree at root.
func planWrites(ctx context.Context, root string, set gitstate.ChangeSet, past history) (*writePlan, error) {
	if err := set.CheckPaths(); err != nil {
		return nil, err
	}
	p, tree := &writePlan{stamps: map[gitstate.Name]disk.FileStamp{}}, gitstate.NewTree(root)
	removed := map[string]gitstate.Name{}
	for _, c := range set.Changes {
		if c.Before.Exists() && !c.After.Exists() {
			removed[strings.ToLower(string(c.Path))] = c.Path
		}
	}
	for _, c := range set.Changes {
		info, err := tree.Lstat(c.Path)
		var now gitstate.Version
		if err == nil && info != nil && !info.IsDir() && !renamedByCase(tree, c, info, removed) {
			p.stamps[c.Path] = disk.StampOf(info)
			now, err = tree.Read(ctx, c.Path)
		}
		if err != nil { // what cannot be read cannot be merged with
			p.conflicts = append(p.conflicts, c.Path)
			continue
		}
		base, reworked := past.reworked(ctx, c, now)
		var result gitstate.Version
		var clean bool
		if reworked {
			result, clean, err = gitstate.Merge(ctx, base, now, c.After)
		} else {
			result, clean, err = past.merge(ctx, c, now)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", some([]string{c.Path.Reported()}), err)
		case !clean && c.Derived:
			p.yielded = append(p.yielded, c.Path)
			continue
		case !clean:
			if p.conflicts = append(p.conflicts, c.Path); info == nil {
				p.missing = append(p.missing, c.Path)
			}
			continue
		case !result.Same(now):
			p.writes = append(p.writes, gitstate.Change{Path: c.Path, Before: now, After: result})
		}
		if reworked {
			p.kept = append(p.kept, c.Path)
		}
		p.receipts = append(p.receipts, receipt{receiptKey(c.Path, c.Before, c.After), versionKey(result), past.head, reworked})
	}
	p.findBlocked(root, tree)
	return p, ctx.Err()
}

// renamedByCase spots, on a file system that folds case, the old spelling of a
// file answering to its new one.
func renamedByCase(tree *gitstate.Tree, c gitstate.Change, info fs.FileInfo, removed map[string]gitstate.Name) bool {
	old, ok := removed[strings.ToLower(string(c.Path))]
	if !ok || c.Before.Exists() {
		return false
	}
	oldInfo, _ := tree.Lstat(old)
	return oldInfo != nil && os.SameFile(info, oldInfo)
}

// findBlocked adds the writes that a file, a link or a folder stands in the way of.
func (p *writePlan) findBlocked(root string, tree *gitstate.Tree) {
	stays := map[gitstate.Name]bool{}
	for _, w := range p.writes {
		stays[w.Path] = w.After.Exists()
	}
	blocks := func(n gitstate.Name, info fs.FileInfo) bool {
		if after, planned := stays[n]; planned {
			return after
		}
		return info != nil && !info.IsDir()
	}
	for _, w := range p.writes {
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
				name := gitstate.Name(path[len(root)+1:])
				if blocked = blocked || err != nil || name != w.Path && blocks(name, info); blocked {
					return fs.SkipAll
				}
				return nil
			})
		}
		if blocked {
			p.conflicts = append(p.conflicts, w.Path)
		}
	}
}

// mergeInto merges sets, in order, into a space that nobody uses yet.
func mergeInto(ctx context.Context, root string, sets ...gitstate.ChangeSet) error {
	derived := map[gitstate.Name]bool{}
	for _, set := range sets {
		p, err := planWrites(ctx, root, set, history{})
		if err != nil {
			return err
		}
		for _, path := range p.conflicts {
			// What an earlier task's checks wrote gives way to a task's own work.
			c, _ := set.Find(path)
			if p.writes = append(p.writes, c); !derived[path] {
				return contracts.Errorf[contracts.Rejected]("the changes that the space starts from conflict in %s", some(gitstate.Report(p.conflicts)))
			}
		}
		for _, c := range set.Changes {
			was, seen := derived[c.Path]
			derived[c.Path] = c.Derived && (was || !seen)
		}
		if err := (writer{}).write(ctx, root, p.writes); err != nil {
			return err
		}
	}
	return nil
}

// overwrite lays a starting tree over its commit, less the files that could not be read.
func overwrite(ctx context.Context, root string, set gitstate.ChangeSet) error {
	if err := set.CheckPaths(); err != nil {
		return err
	}
	readable := slices.DeleteFunc(slices.Clone(set.Changes), func(c gitstate.Change) bool { return !c.After.Kept() })
	return writer{}.write(ctx, root, readable)
}

func within(root string, use func(*os.Root) error) error {
	opened, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	return errors.Join(use(opened), opened.Close())
}
