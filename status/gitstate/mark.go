package gitstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// SaveBaseline records in store the state of the checkout at root, for Since. It is
// Begin for a checkout whose git folder the caller vouches for, and it replaces an earlier mark.
func SaveBaseline(ctx context.Context, root, store string, cache *StatusCache, exclude []string, follow ...git.Name) error {
	c, ok := git.At(root)
	if !ok {
		return fmt.Errorf("%s is no longer a git work tree", git.Printable(root))
	}
	_, err := recording{dir: root, exclude: exclude, follow: follow, cache: cache, known: []git.Name{git.Name(c.GitDir)}}.write(ctx, c, store)
	return err
}

// SaveSince stores in into, and returns, how a tree differs from its mark.
func SaveSince(ctx context.Context, mark, into string) (change.Set, error) {
	base, err := loadBaseline(mark)
	if err != nil {
		return change.Set{}, err
	}
	pack, err := change.NewPack(change.StoreFile(into))
	if err != nil {
		return change.Set{}, err
	}
	defer pack.Discard()
	found, _, err := base.measure(ctx, pack, nil)
	if err == nil {
		err = pack.Finish(found)
	}
	if err != nil {
		return change.Set{}, err
	}
	return change.Load(into)
}

// Drift is how a tree differs from its mark, and what it holds that no change
// set can.
type Drift struct {
	contracts.Changes
	Ignored      []git.Name // files and whole folders
	Repositories []git.Name // inside the tree; a submodule only if it has commits of its own
}

// Since compares a tree with its mark. It stores nothing, so it can be repeated.
func Since(ctx context.Context, store string) (Drift, error) {
	base, err := loadBaseline(store)
	if err != nil {
		return Drift{}, err
	}
	found, now, err := base.measure(ctx, &change.Pack{}, nil)
	if err != nil {
		return Drift{}, err
	}
	drift := Drift{Changes: found.Measured, Ignored: now.ignored}
	removed := slices.DeleteFunc(git.KeptModules(string(now.parts[0].GitDir), ""), func(kept git.Part) bool {
		return slices.ContainsFunc(now.parts, func(p git.Part) bool { return p.GitDir == kept.GitDir })
	})
	for _, p := range slices.Concat(now.parts[1:], removed) {
		if !p.Submodule || p.HasOwnCommits(ctx, string(base.Root)) {
			drift.Repositories = append(drift.Repositories, p.Path)
		}
	}
	return drift, nil
}

// Ignored lists the ignored files of the checkout and its submodules, with a folder
// that an ignore rule names standing for all that it holds.
func Ignored(ctx context.Context, c git.Checkout, exclude []string) ([]git.Name, error) {
	s := survey{root: c.Root, exclude: inside(c.Root, exclude...), skip: func(_ git.Checkout, submodule bool) bool { return !submodule }}
	snap, err := s.take(ctx, c.GitDir)
	if err == nil && snap.parts[0].Head == "" {
		err = errors.New(strings.Join(snap.gaps, "; "))
	}
	return snap.ignored, err
}
