package gitstate

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// Measure takes the closing snapshot of the run that Begin recorded in store,
// and leaves the change set there for Load. The first call that finishes is
// final: later ones return what it found. An error means that our own I/O
// failed or ctx ended, and the call can be repeated.
func Measure(ctx context.Context, store string, cache *StatusCache) (contracts.Changes, error) {
	base, err := loadBaseline(store)
	// Looked at second: a finishing Measure publishes this and then removes that.
	path := change.StoreFile(store)
	if journal.Exists(path) {
		var done change.Manifest
		if err = change.ReadManifest(path, &done); err == nil {
			return done.Measured, nil
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return contracts.Changes{}, nil
	case errors.Is(err, change.ErrDamaged):
		return contracts.Changes{Gaps: []string{err.Error()}}, nil
	case err != nil:
		return contracts.Changes{}, err
	}
	pack, err := change.NewPack(path)
	if err != nil {
		return contracts.Changes{}, err
	}
	defer pack.Discard()
	found, _, err := base.measure(ctx, pack, cache)
	if err == nil {
		err = pack.Finish(found)
	}
	if err != nil {
		return contracts.Changes{}, err
	}
	// The baseline holds copies of files that did not change, and a crash leaves half a pack.
	entries, _ := os.ReadDir(store)
	for _, entry := range entries {
		if entry.Name() == baselineFile || filepath.Ext(entry.Name()) == ".tmp" {
			os.Remove(filepath.Join(store, entry.Name()))
		}
	}
	return found.Measured, nil
}

// measure compares the baseline with the tree as it is now.
func (b *baseline) measure(ctx context.Context, pack *change.Pack, cache *StatusCache) (change.Manifest, *snapshot, error) {
	var loading errgroup.Group
	loading.Go(b.loadIndex)
	s := survey{root: string(b.Root), exclude: b.Exclude, cache: cache}
	for _, p := range b.Parts {
		if p.Head != "" {
			s.known = append(s.known, p.GitDir)
		}
	}
	now, err := s.take(ctx, string(b.Parts[0].GitDir))
	if loadErr := loading.Wait(); err != nil {
		return change.Manifest{}, nil, err
	} else if loadErr != nil {
		return change.Manifest{Measured: contracts.Changes{Gaps: []string{"the baseline is damaged: " + loadErr.Error()}}}, now, nil
	}
	d := &delta{base: b, now: now, pack: pack, limit: change.MaxPatched, gaps: slices.Concat(b.Gaps, now.gaps)}
	var found change.Manifest
	if now.parts[0].Head != "" {
		found.Measured.Visible = now.visible
	} else {
		found.Measured.Lost = b.Parts[0].Head != ""
	}
	if b.Parts[0].Head != "" && now.parts[0].Head != "" {
		if found, err = d.run(ctx); err != nil {
			return found, now, err
		}
		head, staged := b.moved(now)
		found.Measured.HeadChanged, found.Measured.IndexChanged = &head, &staged
		b.noteHistory(ctx, now, d, &found.Measured)
		if git.Sum(git.ReadSmall(string(b.RulesFile))) != b.Rules && slices.ContainsFunc(now.ignored, func(n git.Name) bool { return !d.wasIgnored(n) }) {
			d.gaps = append(d.gaps, "the repository's info/exclude changed, and may hide new files")
		}
	}
	found.Measured.Gaps, found.Measured.Complete = change.LimitGaps(d.gaps), len(d.gaps) == 0
	return found, now, nil
}

// moved looks at the checkout and at the submodules that were there throughout.
func (b *baseline) moved(now *snapshot) (head, staged bool) {
	for _, was := range b.Parts {
		for _, is := range now.parts {
			if was.Path == is.Path && (was.Path == "" || was.Submodule) && was.Head != "" && is.Head != "" {
				head, staged = head || was.Head != is.Head, staged || was.Staged != is.Staged
			}
		}
	}
	return head, staged
}
