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
)

// Resolve returns the commit that each revision names, or "" for one that names none.
func (c Checkout) Resolve(ctx context.Context, revisions ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	var request strings.Builder
	for _, revision := range revisions {
		request.WriteString(printable(revision) + "^{commit}\n")
	}
	cmd := c.command(ctx, false, "cat-file", "--batch-check=%(objectname)")
	cmd.Stdin = strings.NewReader(request.String())
	out, _, err := output(ctx, cmd)
	if failed := (*gitError)(nil); errors.As(needsGit(err), &failed) {
		return nil, contracts.Refusef("cannot look up %q in %s (%v); check that `git status` works there", revisions[0], printable(c.Root), err)
	} else if err != nil {
		return nil, needsGit(err)
	}
	commits := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
	if len(commits) != len(revisions) {
		return nil, malformed("cat-file", out)
	}
	for i, commit := range commits {
		if !isObjectID(commit) {
			commits[i] = ""
		}
	}
	return commits, nil
}

func locateOrRefuse(dir string) (Checkout, error) {
	c, ok := Locate(dir)
	if !ok {
		return c, contracts.Refusef("%s is not in a git repository; run this inside one", printable(dir))
	}
	return c, nil
}

// Against saves in store, and returns, how the checkout that holds dir differs
// from the commit at which HEAD parted from ref: what a pull request into ref
// would show, with uncommitted and untracked work. A bad ref is refused.
func Against(ctx context.Context, dir, ref, store string, exclude []string) (ChangeSet, error) {
	c, err := locateOrRefuse(dir)
	if err != nil {
		return ChangeSet{}, err
	}
	commits, err := c.Resolve(ctx, ref)
	if err != nil {
		return ChangeSet{}, err
	}
	commit := commits[0]
	if commit == "" {
		return ChangeSet{}, contracts.Refusef("%q names no commit in %s; give a branch, tag or commit", ref, printable(c.Root))
	}
	if fork, err := c.Git(ctx, "merge-base", commit, "HEAD"); err == nil {
		commit = fork
	}
	s := survey{root: c.Root, exclude: inside(c.Root, append(slices.Clone(exclude), store)...), sizes: true}
	s.skip = func(_ Checkout, submodule bool) bool { return !submodule }
	m, err := compareCommit(ctx, c, s, commit, store, MaxPatched)
	return m.set(), err
}

// Start is what a user saw at one moment: a commit, and the uncommitted and
// untracked work on top of it. Set holds files of any size. Its Gaps name what
// could not be read.
type Start struct {
	Commit string
	Set    ChangeSet
	// Staged is true if the index tracks files that HEAD does not.
	Staged bool
}

func (m manifest) start() Start {
	staged := slices.ContainsFunc(m.Measured.Visible, func(line string) bool { return strings.ContainsAny(line[:min(2, len(line))], "ARC") })
	return Start{m.Commit, m.set(), staged}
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
	return c.capture(ctx, "", commit, store, exclude)
}

// capture takes, for a submodule, the common git folder of the outermost checkout.
func (c Checkout) capture(ctx context.Context, common Name, commit, store string, exclude []string) (Start, error) {
	if commit == "" {
		commits, err := c.Resolve(ctx, "HEAD")
		if err != nil {
			return Start{}, err
		}
		if commit = commits[0]; commit == "" {
			return Start{}, contracts.Refusef("%s has no commit yet; make one first", printable(c.Root))
		}
	}
	m, err := compareCommit(ctx, c, c.startSurvey(common, append(slices.Clone(exclude), store)), commit, store, math.MaxInt64)
	return m.start(), err
}

func (c Checkout) startSurvey(common Name, exclude []string) survey {
	skip := func(inner Checkout, submodule bool) bool { return submodule || inner.GitDir != inner.CommonDir }
	return survey{root: c.Root, exclude: inside(c.Root, exclude...), common: common, filtered: true, skip: skip}
}

// LoadStart reads what Capture saved.
func LoadStart(store string) (Start, error) {
	m, err := load(store)
	if err == nil && !isObjectID(m.Commit) {
		err = fmt.Errorf("%s holds no starting tree", store)
	}
	return m.start(), err
}

// compareCommit measures the tree against a baseline made of a commit.
func compareCommit(ctx context.Context, c Checkout, s survey, commit, store string, limit int64) (manifest, error) {
	pack, err := newPack(StoreFile(store))
	if err != nil {
		return manifest{}, err
	}
	defer pack.discard()
	var files []tracked
	var listing errgroup.Group
	listing.Go(func() (err error) { files, err = listCommit(ctx, c, false, commit); return err })
	now, err := s.take(ctx, c.GitDir)
	if err = errors.Join(err, listing.Wait()); err != nil {
		return manifest{}, needsGit(err)
	}
	if now.parts[0].Head == "" {
		return manifest{}, errors.New(strings.Join(now.gaps, "; "))
	}
	base := &baseline{Root: Name(c.Root), Parts: slices.Clone(now.parts)}
	for i := 0; i < len(files); i++ { // grows by the files of submodules
		file := files[i]
		if file.mode != gitlink {
			if is, _ := findTracked(now.tracked, file.path); is.id == file.id {
				file.size = is.size
			}
			if !s.excluded(file.path) {
				base.tracked = append(base.tracked, file)
			}
		} else if at := slices.IndexFunc(base.Parts, func(p part) bool { return p.Path == file.path }); at >= 0 {
			inner, err := listCommit(ctx, base.Parts[at].checkout(c.Root), true, file.id)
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
		return manifest{}, err
	}
	m.Commit, m.Measured.Gaps, m.Measured.Complete = commit, bound(d.gaps), len(d.gaps) == 0
	return m, pack.finish(m)
}

func listCommit(ctx context.Context, c Checkout, pinned bool, commit string) ([]tracked, error) {
	out, _, err := output(ctx, c.command(ctx, pinned, "ls-tree", "-r", "-z", commit))
	if err != nil {
		return nil, err
	}
	return parseTree(out)
}
