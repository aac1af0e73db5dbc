package gitstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
)

// Mark records in store the state of the checkout at root, for Since. Unlike
// Begin it keeps no content, and it replaces an earlier mark. The caller vouches
// for the checkout's git folder.
func Mark(ctx context.Context, root, store string, follow ...Name) error {
	return recording{dir: root, follow: follow, limit: -1}.writeVouched(ctx, store)
}

// BeginVouched is Begin for the checkout at root, whose git folder the caller vouches for.
func BeginVouched(ctx context.Context, root, store string, exclude []string, follow ...Name) error {
	return recording{dir: root, exclude: exclude, follow: follow, limit: MaxPatched}.writeVouched(ctx, store)
}

func (r recording) writeVouched(ctx context.Context, store string) error {
	c, ok := checkoutAt(r.dir)
	if !ok {
		return fmt.Errorf("%s is no longer a git work tree", printable(r.dir))
	}
	r.known = []Name{Name(c.GitDir)}
	_, err := r.write(ctx, c, store)
	return err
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
