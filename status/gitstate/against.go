package gitstate

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

func locateOrRefuse(dir string) (git.Checkout, error) {
	c, ok := git.Locate(dir)
	if !ok {
		return c, contracts.Refusef("%s is not in a git repository; run this inside one", git.Printable(dir))
	}
	return c, nil
}

// Against saves in store, and returns, how the checkout that holds dir differs
// from the commit at which HEAD parted from ref: what a pull request into ref
// would show, with uncommitted and untracked work. A bad ref is refused.
func Against(ctx context.Context, dir, ref, store string, exclude []string) (change.Set, error) {
	c, err := locateOrRefuse(dir)
	if err != nil {
		return change.Set{}, err
	}
	commit, err := c.Commit(ctx, ref)
	if err != nil {
		return change.Set{}, err
	}
	if commit == "" {
		return change.Set{}, contracts.Refusef("%q names no commit in %s; give a branch, tag or commit", ref, git.Printable(c.Root))
	}
	if fork, err := c.Git(ctx, "merge-base", commit, "HEAD"); err == nil {
		commit = fork
	}
	s := scan{root: c.Root, exclude: inside(c.Root, append(slices.Clone(exclude), store)...), sizes: true, skip: notSubmodule}
	m, err := compareCommit(ctx, c, s, commit, store, change.MaxPatched)
	return m.Set(), err
}

// compareCommit measures the tree against a baseline made of a commit.
func compareCommit(ctx context.Context, c git.Checkout, s scan, commit, store string, limit int64) (change.Manifest, error) {
	pack, err := change.NewPack(change.StoreFile(store))
	if err != nil {
		return change.Manifest{}, err
	}
	defer pack.Discard()
	var files []tracked
	var listing errgroup.Group
	listing.Go(func() (err error) { files, err = listCommit(ctx, git.In(c.Root), commit, ""); return err })
	now, err := s.take(ctx, c.GitDir)
	if err = errors.Join(err, listing.Wait()); err != nil {
		return change.Manifest{}, err
	}
	if err := now.readable(); err != nil {
		return change.Manifest{}, err
	}
	base := &baseline{Root: git.Name(c.Root), Parts: slices.Clone(now.parts)}
	for i := 0; i < len(files); i++ { // grows by the files of submodules
		file := files[i]
		if file.Mode != change.Gitlink {
			if is, _ := gitindex.Find(now.tracked, file.Path); is.ID == file.ID {
				file.Size = is.Size
			}
			if !s.excluded(file.Path) {
				base.tracked = append(base.tracked, file)
			}
		} else if at := slices.IndexFunc(base.Parts, func(p git.Part) bool { return p.Path == file.Path }); at >= 0 {
			inner, err := listCommit(ctx, base.Parts[at].Checkout(c.Root).Pinned(), file.ID, file.Path+"/")
			if err != nil {
				base.Parts[at].Head = ""
				now.gaps = append(now.gaps, "the submodule "+unreadable(file.Path, err))
			}
			files = append(files, inner...)
		}
	}
	gitindex.Sort(base.tracked)
	d := &delta{base: base, now: now, pack: pack, limit: limit, gaps: now.gaps}
	m, err := d.run(ctx)
	if err != nil {
		return change.Manifest{}, err
	}
	m.Commit = commit
	m.Measured.Gaps, m.Measured.Complete = change.LimitGaps(d.gaps), len(d.gaps) == 0
	return m, pack.Finish(m)
}

// listCommit returns the files of a commit, with prefix before each path.
func listCommit(ctx context.Context, run git.Runner, commit string, prefix git.Name) ([]tracked, error) {
	out, err := run.Git(ctx, "ls-tree", "-r", "-z", commit)
	if err != nil {
		return nil, err
	}
	files, err := gitindex.ParseTree(out)
	for i := range files {
		files[i].Path = prefix + files[i].Path
	}
	return files, err
}
