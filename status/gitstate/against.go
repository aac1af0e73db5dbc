package gitstate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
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
	commits, err := c.Resolve(ctx, ref)
	if err != nil {
		return change.Set{}, err
	}
	commit := commits[0]
	if commit == "" {
		return change.Set{}, contracts.Refusef("%q names no commit in %s; give a branch, tag or commit", ref, git.Printable(c.Root))
	}
	if fork, err := c.Git(ctx, "merge-base", commit, "HEAD"); err == nil {
		commit = fork
	}
	s := survey{root: c.Root, exclude: inside(c.Root, append(slices.Clone(exclude), store)...), sizes: true}
	s.skip = func(_ git.Checkout, submodule bool) bool { return !submodule }
	m, err := compareCommit(ctx, c, s, commit, store, change.MaxPatched)
	return m.Set(), err
}

// Start is what a user saw at one moment: a commit, and the uncommitted and
// untracked work on top of it. Set holds files of any size. Its Gaps name what
// could not be read.
type Start struct {
	Commit string
	Set    change.Set
	// Staged is true if the index tracks files that HEAD does not.
	Staged bool
}

func startOf(m change.Manifest) Start {
	staged := slices.ContainsFunc(m.Measured.Visible, func(line string) bool { return strings.ContainsAny(line[:min(2, len(line))], "ARC") })
	return Start{Commit: m.Commit, Set: m.Set(), Staged: staged}
}

// Capture saves in store, durably, the starting tree of the checkout that holds
// dir, on top of commit, or of HEAD if commit is "". The commit and StoreFile
// are all that another machine needs. Submodules and linked worktrees inside the
// checkout are left out; another repository inside it counts as plain files.
func Capture(ctx context.Context, dir, commit, store string, exclude []string) (Start, error) {
	c, err := locateOrRefuse(dir)
	if err != nil {
		return Start{}, err
	}
	return capture(ctx, c, "", commit, store, exclude)
}

// capture takes, for a submodule, the common git folder of the outermost checkout.
func capture(ctx context.Context, c git.Checkout, common git.Name, commit, store string, exclude []string) (Start, error) {
	if commit == "" {
		commits, err := c.Resolve(ctx, "HEAD")
		if err != nil {
			return Start{}, err
		}
		if commit = commits[0]; commit == "" {
			return Start{}, contracts.Refusef("%s has no commit yet; make one first", git.Printable(c.Root))
		}
	}
	m, err := compareCommit(ctx, c, startSurvey(c, common, append(slices.Clone(exclude), store)), commit, store, math.MaxInt64)
	return startOf(m), err
}

func startSurvey(c git.Checkout, common git.Name, exclude []string) survey {
	skip := func(inner git.Checkout, submodule bool) bool { return submodule || inner.GitDir != inner.CommonDir }
	return survey{root: c.Root, exclude: inside(c.Root, exclude...), common: common, filtered: true, skip: skip}
}

// LoadStart reads what Capture saved.
func LoadStart(store string) (Start, error) {
	m, err := change.LoadManifest(store)
	if err == nil && !git.IsObjectID(m.Commit) {
		err = fmt.Errorf("%s holds no starting tree", store)
	}
	return startOf(m), err
}

// compareCommit measures the tree against a baseline made of a commit.
func compareCommit(ctx context.Context, c git.Checkout, s survey, commit, store string, limit int64) (change.Manifest, error) {
	pack, err := change.NewPack(change.StoreFile(store))
	if err != nil {
		return change.Manifest{}, err
	}
	defer pack.Discard()
	var files []tracked
	var listing errgroup.Group
	listing.Go(func() (err error) { files, err = listCommit(ctx, c, false, commit); return err })
	now, err := s.take(ctx, c.GitDir)
	if err = errors.Join(err, listing.Wait()); err != nil {
		return change.Manifest{}, git.NeedsGit(err)
	}
	if now.parts[0].Head == "" {
		return change.Manifest{}, errors.New(strings.Join(now.gaps, "; "))
	}
	base := &baseline{Root: git.Name(c.Root), Parts: slices.Clone(now.parts)}
	for i := 0; i < len(files); i++ { // grows by the files of submodules
		file := files[i]
		if file.mode != change.Gitlink {
			if is, _ := findTracked(now.tracked, file.path); is.id == file.id {
				file.size = is.size
			}
			if !s.excluded(file.path) {
				base.tracked = append(base.tracked, file)
			}
		} else if at := slices.IndexFunc(base.Parts, func(p git.Part) bool { return p.Path == file.path }); at >= 0 {
			inner, err := listCommit(ctx, base.Parts[at].Checkout(c.Root), true, file.id)
			if err != nil {
				base.Parts[at].Head, now.gaps = "", append(now.gaps, "the submodule "+unreadable(file.path, err))
			}
			for _, f := range inner {
				f.path = file.path + "/" + f.path
				files = append(files, f)
			}
		}
	}
	sortTracked(base.tracked)
	d := &delta{base: base, now: now, pack: pack, limit: limit, gaps: now.gaps}
	m, err := d.run(ctx)
	if err != nil {
		return change.Manifest{}, err
	}
	m.Commit, m.Measured.Gaps, m.Measured.Complete = commit, change.LimitGaps(d.gaps), len(d.gaps) == 0
	return m, pack.Finish(m)
}

func listCommit(ctx context.Context, c git.Checkout, pinned bool, commit string) ([]tracked, error) {
	out, _, err := git.Output(ctx, c.Cmd(ctx, pinned, "ls-tree", "-r", "-z", commit))
	if err != nil {
		return nil, err
	}
	return parseTree(out)
}
