package gitstate

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// inheritedFile lists, in the git folder of a space's submodule, the commits that it
// began with, as revisions to exclude.
const inheritedFile = "delegate-inherited"

// Submodules maps the path of each submodule in the index to its commit. It starts
// no process in a checkout that has no .gitmodules.
func (c Checkout) Submodules(ctx context.Context) (map[Name]string, error) {
	commits := map[Name]string{}
	if !exists(filepath.Join(c.Root, ".gitmodules")) {
		return commits, nil
	}
	out, _, err := output(ctx, c.command(ctx, false, "ls-files", "-z", "-v", "--stage"))
	if err != nil {
		return nil, err
	}
	index, err := parseIndex(out)
	for _, file := range index {
		if file.mode == gitlink {
			commits[file.path] = file.id
		}
	}
	return commits, err
}

// Inner returns the checkout whose root is exactly path, as a submodule's is once
// it is checked out.
func (c Checkout) Inner(path Name) (Checkout, bool) {
	if info, _ := NewTree(c.Root).Lstat(path); info == nil || !info.IsDir() {
		return Checkout{}, false
	}
	return checkoutAt(filepath.Join(c.Root, string(path)))
}

// SubmoduleStore returns where a starting tree keeps that of its submodule.
func SubmoduleStore(store string, path Name) string {
	return filepath.Join(store, "submodules", Sum(string(path)))
}

// CaptureWithSubmodules is Capture that also stores the starting tree of each
// submodule that is checked out, at any depth. The Gaps that it returns cover those too.
func CaptureWithSubmodules(ctx context.Context, dir, commit, store string, exclude []string) (Start, error) {
	c, err := locateOrRefuse(dir)
	if err != nil {
		return Start{}, err
	}
	return c.captureDeep(ctx, "", commit, store, exclude)
}

func (c Checkout) captureDeep(ctx context.Context, common Name, commit, store string, exclude []string) (Start, error) {
	start, err := c.capture(ctx, common, commit, store, exclude)
	if err != nil {
		return start, err
	}
	commits, err := c.Submodules(ctx)
	if err != nil {
		return start, err
	}
	for _, path := range slices.Sorted(maps.Keys(commits)) {
		inner, ok := c.Inner(path)
		if !ok {
			continue
		}
		sub, err := inner.captureDeep(ctx, cmp.Or(common, Name(c.CommonDir)), "", SubmoduleStore(store, path), exclude)
		if err != nil {
			sub.Set.Gaps = append(sub.Set.Gaps, err.Error())
		}
		for _, gap := range sub.Set.Gaps {
			start.Set.Gaps = append(start.Set.Gaps, fmt.Sprintf("in the submodule %s, %s", porcelain(path), gap))
		}
	}
	return start, ctx.Err()
}

// MarkInherited notes that the commits which a fresh clone has now came from elsewhere.
func (c Checkout) MarkInherited(ctx context.Context) error {
	tips, err := c.Git(ctx, "rev-parse", "--not", "HEAD", "--all")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.GitDir, inheritedFile), []byte(tips+"\n"), 0o666)
}

// hasOwnCommits reports whether a submodule holds a commit that it did not get from
// elsewhere. One that cannot be asked may.
func (p part) hasOwnCommits(ctx context.Context, root string) bool {
	git, err := p.open(ctx, root, true)
	if err != nil {
		return true
	}
	inherited, _ := os.ReadFile(filepath.Join(string(p.GitDir), inheritedFile))
	beyond := func(commits string, revisions ...string) bool {
		cmd := git(slices.Concat([]string{"rev-list", "--max-count=1", "--ignore-missing", "--stdin"}, revisions, []string{"--remotes", "FETCH_HEAD", "--"})...)
		cmd.Stdin = strings.NewReader(commits + string(inherited))
		own, _, err := output(ctx, cmd)
		return own != "" || err != nil
	}
	// Only the reflog tells a tag made here from a fetched one, and knows what a detached HEAD left behind.
	made, _, err := output(ctx, git("rev-list", "--walk-reflogs", "--extended-regexp",
		"--grep-reflog=^(commit|merge|pull|rebase|cherry-pick|revert|am)", "HEAD", "--"))
	return err != nil || beyond("", "HEAD", "--branches", "refs/stash", "--not", "--tags") || made != "" && beyond(made, "--not")
}

// keptModules lists the git folders of submodules under gitDir, at any depth. They
// outlast `git rm` and `git submodule deinit`.
func keptModules(gitDir string, prefix Name) (parts []part) {
	folder := filepath.Join(gitDir, "modules")
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != folder && entry.IsDir() && exists(filepath.Join(path, "HEAD")) {
			p := part{Path: prefix + Name(path[len(folder)+1:]), GitDir: Name(path), Submodule: true}
			parts = append(append(parts, p), keptModules(path, p.Path+"/")...)
			return fs.SkipDir
		}
		return nil
	})
	return parts
}
