package gitstate

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// Committed returns, for each commit, what it has at the paths, as a checkout
// would write it.
func Committed(ctx context.Context, c git.Checkout, paths []git.Name, commits ...string) (all []map[git.Name]change.Version, err error) {
	for _, commit := range commits {
		listed, err := listCommit(ctx, git.In(c.Root), commit, "")
		if err != nil {
			return nil, err
		}
		versions, err := fetchListed(ctx, c, listed, paths)
		if err != nil {
			return nil, err
		}
		all = append(all, versions)
	}
	return all, nil
}

// fetchListed reads those of a commit's files that are at the paths, or in the place of a folder above one.
func fetchListed(ctx context.Context, c git.Checkout, listed []tracked, paths []git.Name) (map[git.Name]change.Version, error) {
	pack, err := change.NewTempPack()
	if err != nil {
		return nil, err
	}
	wanted := map[git.Name]bool{}
	for _, path := range paths {
		for name := range (path + "/").Parents() {
			wanted[name] = true
		}
	}
	parts := []git.Part{{GitDir: git.Name(c.GitDir)}}
	var files []tracked
	for i := 0; i < len(listed); i++ { // grows by the files of submodules
		file := listed[i]
		if !wanted[file.Path] {
			continue
		} else if file.Mode != change.Gitlink {
			files = append(files, file)
		} else if sub, ok := git.At(filepath.Join(c.Root, string(file.Path))); ok {
			gitDir := git.Name(sub.GitDir)
			parts = append(parts, git.Part{Path: file.Path, GitDir: gitDir, Foreign: !gitDir.Under(git.Name(c.CommonDir))})
			// Without that commit, its files count as uncommitted.
			inner, _ := listCommit(ctx, sub.Pinned(), file.ID, file.Path+"/")
			listed = append(listed, inner...)
		}
	}
	d := &delta{base: &baseline{Root: git.Name(c.Root)}, pack: pack, limit: change.MaxPatched}
	versions := d.fetch(ctx, parts, files)
	return versions, errors.Join(pack.Flush(), ctx.Err())
}

// Destroyed names the paths at which set deletes or reverts what had not been
// committed to base, and the checkout does not already stand as set leaves it.
func Destroyed(ctx context.Context, c git.Checkout, set change.Set, base string) (paths []git.Name, err error) {
	moved := map[string]bool{}
	for _, ch := range set.Changes {
		if ch.After.Exists() && !ch.Before.Exists() {
			moved[ch.After.Sum] = true
		}
	}
	commits := []string{base}
	if set.Began != "" {
		if began, err := c.Commit(ctx, set.Began); err == nil && began != "" {
			commits = append(commits, began)
		}
	}
	committed, err := Committed(ctx, c, set.Names(), commits...)
	if err != nil {
		return nil, err
	}
	tree := set.Tree(ctx, c.Root)
	for _, ch := range set.Changes {
		renamed := ch.Before.Size > 0 && !ch.After.Exists() && moved[ch.Before.Sum]
		builds := func(commit map[git.Name]change.Version) bool {
			old := commit[ch.Path]
			discarded := slices.Contains(set.Discarded, ch.Path) || !old.Exists() && slices.Contains(set.Cleaned, ch.Path)
			return !destroys(ctx, ch, old, discarded)
		}
		// Upstream lacks what the user committed on a branch of their own.
		if ch.Undone() || renamed || builds(committed[0]) || len(committed) > 1 && !ch.Rebased && builds(committed[1]) {
			continue
		}
		if now, err := tree.Read(ctx, ch.Path); err != nil || !now.Same(ch.After) {
			paths = append(paths, ch.Path)
		}
	}
	return paths, ctx.Err()
}

// destroys tells the loss of uncommitted work from an edit that builds on it.
func destroys(ctx context.Context, c change.File, committed change.Version, discards bool) bool {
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
	if restored, clean, err := change.Merge(ctx, committed, is, was); err == nil && clean {
		return !sameWords(restored, is)
	}
	if !discards {
		return false
	}
	known := map[string]bool{}
	for _, v := range []change.Version{committed, is} {
		for line := range bytes.Lines(v.Data()) {
			known[string(bytes.TrimSpace(line))] = true
		}
	}
	return was.Data() == nil || slices.ContainsFunc(bytes.Split(was.Data(), []byte("\n")), func(line []byte) bool {
		line = bytes.TrimSpace(line)
		return len(line) > 0 && !known[string(line)]
	})
}

// sameWords reports whether two plain versions differ in white space at most.
func sameWords(a, b change.Version) bool {
	return a.Same(b) || a.Data() != nil && b.Data() != nil && slices.EqualFunc(bytes.Fields(a.Data()), bytes.Fields(b.Data()), bytes.Equal)
}

// plain sets aside what a checkout's settings may change: line endings and the executable bit.
func plain(v change.Version) change.Version {
	if !v.Mode.IsFile() {
		return v
	}
	v.Mode = change.Regular
	if v.Kept() {
		if content, err := v.Bytes(); err == nil {
			return change.Content(change.Regular, change.WithEndings(content, false))
		}
	}
	return v
}
