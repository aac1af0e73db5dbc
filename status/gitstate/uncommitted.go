package gitstate

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"
)

// Committed returns, for each commit, what it has at the paths, as a checkout
// would write it. The content can be read until done is called.
func (c Checkout) Committed(ctx context.Context, paths []Name, commits ...string) (all []map[Name]Version, done func(), err error) {
	dir, err := newScratch(false)
	if err != nil {
		return nil, func() {}, err
	}
	pack, err := newPack(filepath.Join(string(dir), changesFile))
	if err != nil {
		return nil, dir.remove, err
	}
	defer pack.file.Close()
	pack.path = pack.file.Name()
	wanted := map[Name]bool{}
	for _, path := range paths {
		wanted[path] = true
		for parent := range path.Parents() {
			wanted[parent] = true
		}
	}
	d := &delta{base: &baseline{Root: Name(c.Root)}, pack: pack, limit: MaxPatched}
	for _, commit := range commits {
		parts := []part{{GitDir: Name(c.GitDir)}}
		listed, err := listCommit(ctx, c, false, commit)
		var files []tracked
		for i := 0; i < len(listed) && err == nil; i++ { // grows by the files of submodules
			file := listed[i]
			if !wanted[file.path] {
				continue
			} else if file.mode != gitlink {
				files = append(files, file)
			} else if sub, ok := checkoutAt(filepath.Join(c.Root, string(file.path))); ok {
				parts = append(parts, part{Path: file.path, GitDir: Name(sub.GitDir), Foreign: !Name(sub.GitDir).Under(Name(c.CommonDir))})
				inner, _ := listCommit(ctx, sub, true, file.id) // Without that commit, its files count as uncommitted.
				for _, f := range inner {
					f.path = file.path + "/" + f.path
					listed = append(listed, f)
				}
			}
		}
		if err != nil {
			return nil, dir.remove, err
		}
		all = append(all, d.fetch(ctx, parts, files))
	}
	return all, dir.remove, errors.Join(pack.out.Flush(), ctx.Err())
}

// Destroyed names the paths at which set deletes or reverts what had not been
// committed to base, and the checkout does not already stand as set leaves it.
func (c Checkout) Destroyed(ctx context.Context, set ChangeSet, base string) (paths []Name, err error) {
	moved := map[string]bool{}
	for _, change := range set.Changes {
		if change.After.Exists() && !change.Before.Exists() {
			moved[change.After.Sum] = true
		}
		paths = append(paths, change.Path)
	}
	commits := []string{base}
	if set.Began != "" {
		if began, err := c.Resolve(ctx, set.Began); err == nil && began[0] != "" {
			commits = append(commits, began[0])
		}
	}
	committed, done, err := c.Committed(ctx, paths, commits...)
	defer done()
	if err != nil {
		return nil, err
	}
	tree := NewTree(c.Root)
	paths = nil
	for _, change := range set.Changes {
		renamed := change.Before.Size > 0 && !change.After.Exists() && moved[change.Before.Sum]
		builds := func(commit map[Name]Version) bool {
			old := commit[change.Path]
			return !destroys(ctx, change, old, slices.Contains(set.Discarded, change.Path) || !old.Exists() && slices.Contains(set.Cleaned, change.Path))
		}
		// Upstream lacks what the user committed on a branch of their own.
		if change.Undone() || renamed || builds(committed[0]) || len(committed) > 1 && !change.Rebased && builds(committed[1]) {
			continue
		}
		if now, err := tree.Read(ctx, change.Path); err != nil || !now.Same(change.After) {
			paths = append(paths, change.Path)
		}
	}
	return paths, ctx.Err()
}

// destroys tells the loss of uncommitted work from an edit that builds on it.
func destroys(ctx context.Context, c Change, committed Version, discards bool) bool {
	committed, was, is := plain(committed), plain(c.Before), plain(c.After)
	switch {
	case was.Same(committed):
		return false
	case !is.Exists():
		return true
	case is.Same(committed):
		return discards || !sameWords(was, is)
	}
	// Uncommitted lines that can be put back without a conflict were taken out, not reworked.
	if restored, clean, err := Merge(ctx, committed, is, was); err == nil && clean {
		return !sameWords(restored, is)
	}
	if !discards {
		return false
	}
	known := map[string]bool{}
	for _, v := range []Version{committed, is} {
		for line := range bytes.Lines(v.data) {
			known[string(bytes.TrimSpace(line))] = true
		}
	}
	return was.data == nil || slices.ContainsFunc(bytes.Split(was.data, []byte("\n")), func(line []byte) bool {
		line = bytes.TrimSpace(line)
		return len(line) > 0 && !known[string(line)]
	})
}

// sameWords reports whether two plain versions differ in white space at most.
func sameWords(a, b Version) bool {
	return a.Same(b) || a.data != nil && b.data != nil && slices.EqualFunc(bytes.Fields(a.data), bytes.Fields(b.data), bytes.Equal)
}

// plain sets aside what a checkout's settings may change: line endings and the executable bit.
func plain(v Version) Version {
	if !v.Mode.IsFile() {
		return v
	}
	if v.Mode = Regular; v.Kept() {
		if content, err := v.Bytes(); err == nil {
			return Content(Regular, withEndings(content, false))
		}
	}
	return v
}
