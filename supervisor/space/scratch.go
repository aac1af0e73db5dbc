package space

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
)

// Copy is a work tree as a run has left it, from which scratch spaces are made.
type Copy struct {
	store string
	// repos lists the repositories, the first too, each with its commit as Base. uncommitted is what lies on those.
	repos       []contracts.Repo
	uncommitted change.Set
	// over adds the work that git ignores, and takes out the caches.
	over []change.File
	work []git.Name
}

// IsCache reports whether a file is in a runner's cache, which a project may have forgotten to ignore.
func IsCache(name git.Name) bool {
	return slices.ContainsFunc(strings.Split(string(name), "/"), func(folder string) bool {
		return slices.Contains([]string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}, folder)
	})
}

// TakeCopy stores the repositories, the first of which is at root. work names the files that count even if they are ignored.
func TakeCopy(ctx context.Context, root, store string, repos []contracts.Repo, work []git.Name, exclude []string, cache *gitstate.StatusCache,
) (_ *Copy, err error) {
	repos = slices.Clone(repos)
	for i, repo := range repos {
		if repos[i].Base, err = headOrEmpty(ctx, repo.From(root)); err != nil {
			return nil, err
		}
	}
	uncommitted, err := gitstate.CaptureAll(ctx, root, repos, store, exclude, cache)
	if err != nil {
		return nil, err
	}
	pack, err := change.NewTempPack()
	if err != nil {
		return nil, err
	}
	c := &Copy{store: store, repos: repos, uncommitted: uncommitted, work: work}
	c.over = uncommitted.Only(func(f change.File) bool { return isNew(f) && IsCache(f.Path) }).Reversed().Changes
	tree := change.NewTree(root)
	for _, name := range work {
		if _, captured := uncommitted.Find(name); captured || IsCache(name) {
			continue
		}
		var now change.Version
		info, err := tree.Lstat(name)
		if err == nil && change.ModeOf(info) != 0 {
			now, err = tree.ReadInto(ctx, name, info, pack, true)
		}
		if err != nil {
			return nil, err
		}
		c.over = append(c.over, change.File{Path: name, After: now})
	}
	return c, pack.Flush()
}

// headOrEmpty gives a repository with no commit an empty one, which no branch holds and git prunes in time.
func headOrEmpty(ctx context.Context, root string) (string, error) {
	c, _ := git.Locate(root)
	if head, err := c.Commit(ctx, "HEAD"); err != nil || head != "" {
		return head, err
	}
	tree, err := c.Git(ctx, "mktree")
	if err != nil {
		return "", err
	}
	const who = " delegate <delegate@localhost> 0 +0000\n"
	commit := "tree " + tree + "\nauthor" + who + "committer" + who + "\nNothing yet\n"
	return git.In(root).Feed(ctx, commit, "hash-object", "-t", "commit", "-w", "--stdin")
}

// with returns the last word on each path that any of the lists has.
func with(lists ...[]change.File) (set change.Set) {
	files := map[git.Name]change.File{}
	for _, f := range slices.Concat(lists...) {
		if first, seen := files[f.Path]; seen {
			f.Before = first.Before
		}
		files[f.Path] = f
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		set.Changes = append(set.Changes, files[name])
	}
	return set
}

// Digest is equal for copies that hold the same once over is written on them.
func (c *Copy) Digest(over change.Set) string {
	var commits string
	for _, repo := range c.repos {
		commits += repo.Prefix + repo.Base
	}
	return git.Sum(commits + with(c.uncommitted.Changes, c.over, over.Changes).Digest())
}

// Make makes a space that holds the copy with over's versions on it. It is never
// made ready, so Discard removes it, and so does a sweep if its maker dies.
func (c *Copy) Make(ctx context.Context, name string, o MakeOptions, over change.Set) (*Made, error) {
	// Left as it is, such a file would pass for the version that was asked for.
	if lost := over.Only(func(f change.File) bool { return !f.After.Kept() }).Names(); len(lost) > 0 {
		return nil, fmt.Errorf("%s cannot be put back, since the earlier content was too large to keep", git.Some(lost...))
	}
	var err error
	if o.Space, _, err = Plan(ctx, Request{Dir: o.Dir, ID: name, Task: "scratch", Base: c.repos[0].Base, Repos: c.repos[1:]}); err != nil {
		return nil, err
	}
	o.Start, o.scratch = c.store, true
	made, err := Make(ctx, o)
	if err != nil {
		return nil, err
	}
	if !made.Fresh {
		return nil, fmt.Errorf("the space %q is in the way", name)
	}
	files := with(c.over, over.Changes)
	files.Repos = c.uncommitted.Repos
	if err := apply.Overwrite(ctx, made.Path, files); err != nil {
		return nil, errors.Join(err, made.Discard())
	}
	// Included caches go by size and whole seconds, and must not take these files for the ones that they saw.
	later := time.Now().Add(time.Second)
	for _, t := range made.record.Trees() {
		_ = apply.Within(t.Path, func(root *os.Root) error {
			for _, name := range git.NamesIn(t.Prefix, c.work) {
				_ = root.Chtimes(filepath.FromSlash(string(name)), later, later) // It may have been deleted.
			}
			return nil
		})
	}
	return made, nil
}
