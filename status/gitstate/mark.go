package gitstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
)

// Mark records in store the state of the checkout at root, for Since. It is
// Begin for a checkout whose git folder the caller vouches for, and it replaces an earlier mark.
func Mark(ctx context.Context, root, store string, exclude []string, follow ...Name) error {
	c, ok := checkoutAt(root)
	if !ok {
		return fmt.Errorf("%s is no longer a git work tree", printable(root))
	}
	_, err := recording{dir: root, exclude: exclude, follow: follow, known: []Name{Name(c.GitDir)}}.write(ctx, c, store)
	return err
}

// SaveSince stores in into, and returns, how a tree differs from its mark.
func SaveSince(ctx context.Context, mark, into string) (ChangeSet, error) {
	base, err := loadBaseline(mark)
	if err != nil {
		return ChangeSet{}, err
	}
	pack, err := newPack(StoreFile(into))
	if err != nil {
		return ChangeSet{}, err
	}
	defer pack.discard()
	found, _, err := base.measure(ctx, pack)
	if err == nil {
		err = pack.finish(found)
	}
	if err != nil {
		return ChangeSet{}, err
	}
	return Load(into)
}

// Drift is how a tree differs from its mark, and what it holds that no change
// set can.
type Drift struct {
	contracts.Changes
	Ignored      []Name // files and whole folders
	Repositories []Name // inside the tree; a submodule only if it has commits of its own
}

// Since compares a tree with its mark. It stores nothing, so it can be repeated.
func Since(ctx context.Context, store string) (Drift, error) {
	base, err := loadBaseline(store)
	if err != nil {
		return Drift{}, err
	}
	found, now, err := base.measure(ctx, &packWriter{})
	if err != nil {
		return Drift{}, err
	}
	drift := Drift{Changes: found.Measured, Ignored: now.ignored}
	removed := slices.DeleteFunc(keptModules(string(now.parts[0].GitDir), ""), func(kept part) bool {
		return slices.ContainsFunc(now.parts, func(p part) bool { return p.GitDir == kept.GitDir })
	})
	for _, p := range slices.Concat(now.parts[1:], removed) {
		if !p.Submodule || p.hasOwnCommits(ctx, string(base.Root)) {
			drift.Repositories = append(drift.Repositories, p.Path)
		}
	}
	return drift, nil
}

// Ignored lists the ignored files of the checkout and its submodules, with a folder
// that an ignore rule names standing for all that it holds.
func (c Checkout) Ignored(ctx context.Context, exclude []string) ([]Name, error) {
	s := survey{root: c.Root, exclude: inside(c.Root, exclude...), skip: func(_ Checkout, submodule bool) bool { return !submodule }}
	snap, err := s.take(ctx, c.GitDir)
	if err == nil && snap.parts[0].Head == "" {
		err = errors.New(strings.Join(snap.gaps, "; "))
	}
	return snap.ignored, err
}
