package gitstate

import (
	"context"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// Scope says what is measured with a checkout.
type Scope struct {
	// Exclude lists absolute folders that never count.
	Exclude []string
	// Follow names files that count even where a rule ignores them, if they exist at the baseline.
	Follow []git.Name
	// Beside has the prefixes of further repositories.
	Beside []git.Name
	// Spelled is true for a tree that we checked out. A file whose name differs from git's in case has then been renamed,
	// while in a user's checkout it may have been so for years.
	Spelled bool
}

// RepoStore returns where a starting tree keeps that of the repository at prefix. The first one's is store itself.
func RepoStore(store string, prefix git.Name) string {
	if prefix == "" {
		return store
	}
	return filepath.Join(store, "repos", git.Sum(string(prefix)))
}

// CaptureAll is Capture for each repository, on top of its base, given the first one's root.
// It returns the uncommitted work of them all. Only a caller that trusts their git folders may give a cache.
func CaptureAll(ctx context.Context, root string, repos []contracts.Repo, store string, exclude []string, cache *StatusCache,
) (all change.Set, err error) {
	how := capturing{exclude: append(slices.Clone(exclude), store), cache: cache}
	for _, repo := range repos {
		prefix := git.Name(repo.Prefix)
		if _, there := git.At(repo.From(root)); !there {
			return all, contracts.Refusef("%q is no longer a git repository; put it back, or drop its --repo", repo.From(root))
		}
		start, err := how.deep(ctx, repo.From(root), repo.Base, RepoStore(store, prefix))
		if err != nil {
			return all, err
		}
		start.Set.Gaps = git.SaidOf(prefix, start.Set.Gaps)
		all = all.With(prefix, start.Set)
	}
	return all, nil
}
