package gitstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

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
	adds := func(line string) bool { return strings.ContainsAny(line[:min(2, len(line))], "ARC") }
	return Start{Commit: m.Commit, Set: m.Set(), Staged: slices.ContainsFunc(m.Measured.Visible, adds)}
}

// Capture saves in store, durably, the starting tree of the checkout that holds
// dir, on top of commit, or of HEAD if commit is "". The commit and StoreFile
// are all that another machine needs. Each submodule that is checked out, at any depth,
// gets a store of its own, and the Gaps cover those too. Linked worktrees inside the
// checkout are left out; another repository inside it counts as plain files.
func Capture(ctx context.Context, dir, commit, store string, exclude []string) (Start, error) {
	return capturing{exclude: exclude}.deep(ctx, dir, commit, store)
}

// capturing says how to capture a starting tree.
type capturing struct {
	exclude []string
	common  git.Name     // for a submodule, the common git folder of the outermost checkout
	cache   *StatusCache // of a checkout whose git folder is trusted
}

func (how capturing) one(ctx context.Context, dir, commit, store string) (Start, error) {
	c, err := locateOrRefuse(dir)
	if err == nil && commit == "" {
		commit, err = c.Commit(ctx, "HEAD")
	}
	if err != nil {
		return Start{}, err
	} else if commit == "" {
		return Start{}, contracts.Refusef("%s has no commit yet; make one first", git.Printable(c.Root))
	}
	s := startScan(c, how.common, append(slices.Clone(how.exclude), store))
	if how.cache != nil {
		s.cache, s.known = how.cache, []git.Name{git.Name(c.GitDir)}
	}
	m, err := compareCommit(ctx, c, s, commit, store, math.MaxInt64)
	return startOf(m), err
}

func startScan(c git.Checkout, common git.Name, exclude []string) scan {
	skip := func(inner git.Checkout, submodule bool) bool { return submodule || inner.GitDir != inner.CommonDir }
	return scan{root: c.Root, exclude: inside(c.Root, exclude...), common: common, filtered: true, skip: skip}
}

// LoadStart reads what Capture saved.
func LoadStart(store string) (Start, error) {
	m, err := change.LoadManifest(store)
	if err == nil && !git.IsObjectID(m.Commit) {
		err = fmt.Errorf("%s holds no starting tree", store)
	}
	return startOf(m), err
}

// Submodules maps the path of each submodule in the index to its commit. It reads
// nothing in a checkout that has no .gitmodules.
func Submodules(ctx context.Context, c git.Checkout) (map[git.Name]string, error) {
	commits := map[git.Name]string{}
	if !journal.Exists(filepath.Join(c.Root, ".gitmodules")) {
		return commits, nil
	}
	index, err := gitindex.Read(c.GitDir).Files(ctx, git.In(c.Root))
	for _, file := range index {
		if file.Mode == change.Gitlink {
			commits[file.Path] = file.ID
		}
	}
	return commits, err
}

// SubmoduleStore returns where a starting tree keeps that of its submodule.
func SubmoduleStore(store string, path git.Name) string {
	return filepath.Join(store, "submodules", git.Sum(string(path)))
}

func (how capturing) deep(ctx context.Context, dir, commit, store string) (Start, error) {
	start, err := how.one(ctx, dir, commit, store)
	if err != nil {
		return start, err
	}
	c, _ := git.Locate(dir)
	commits, err := Submodules(ctx, c)
	if err != nil {
		return start, err
	}
	within := capturing{exclude: how.exclude, common: cmp.Or(how.common, git.Name(c.CommonDir))}
	for _, path := range slices.Sorted(maps.Keys(commits)) {
		inner, ok := c.Inner(path)
		if !ok {
			continue
		}
		sub, err := within.deep(ctx, inner.Root, "", SubmoduleStore(store, path))
		if err != nil {
			sub.Set.Gaps = append(sub.Set.Gaps, err.Error())
		}
		for _, gap := range sub.Set.Gaps {
			start.Set.Gaps = append(start.Set.Gaps, fmt.Sprintf("in the submodule %s, %s", git.Quoted(path), gap))
		}
	}
	return start, ctx.Err()
}

const startSchema = "delegate-task.start.v1"

// startListing is a Start without the files' content.
type startListing struct {
	Schema string      `json:"schema"`
	Files  []startFile `json:"files"`
}

type startFile struct {
	Path git.Name `json:"path"`
	Sum  string   `json:"sum"` // empty for a deleted file
}

// SaveListing records in file what was uncommitted at the start, in all repositories, for MovedSince.
func SaveListing(file string, uncommitted change.Set) error {
	listing := startListing{Schema: startSchema}
	for _, c := range uncommitted.Changes {
		listing.Files = append(listing.Files, startFile{c.Path, c.After.Sum})
	}
	return journal.Replace(file, listing)
}

// MovedSince names the files of c, the repository at prefix, that differ from commit plus the listing in file.
// Without a listing it names none.
func MovedSince(ctx context.Context, c git.Checkout, prefix git.Name, commit, file string, exclude []string) ([]git.Name, error) {
	listing, err := journal.ReadJSON[startListing](file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || listing.Schema != startSchema {
		return nil, fmt.Errorf("%s %w", file, change.ErrDamaged)
	}
	dir, remove, err := git.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	now, err := compareCommit(ctx, c, startScan(c, "", exclude), commit, dir, 0)
	if err != nil {
		return nil, err
	}
	moved := map[git.Name]bool{}
	for _, ch := range now.Changes {
		moved[ch.Path] = true
	}
	tree := change.NewTree(c.Root)
	for _, was := range listing.Files {
		name, ours := was.Path.In(prefix)
		if !ours {
			continue
		}
		if is, err := tree.Read(ctx, name); err == nil && is.Sum == was.Sum {
			delete(moved, name)
		} else {
			moved[name] = true
		}
	}
	return git.NamesAt(prefix, slices.Sorted(maps.Keys(moved))), nil
}
