package gitstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
)

const maxGaps = 20

// Measure takes the closing snapshot of the run that Begin recorded in store,
// and leaves the change set there for Load. The first call that finishes is
// final: later ones return what it found. An error means that our own I/O
// failed or ctx ended, and the call can be repeated.
func Measure(ctx context.Context, store string) (contracts.Changes, error) {
	base, err := loadBaseline(store)
	// Looked at second: a finishing Measure publishes this and then removes that.
	path := StoreFile(store)
	if exists(path) {
		var done manifest
		if err = readManifest(path, &done); err == nil {
			return done.Measured, nil
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return contracts.Changes{}, nil
	case errors.Is(err, errDamaged):
		return contracts.Changes{Gaps: []string{err.Error()}}, nil
	case err != nil:
		return contracts.Changes{}, err
	}
	pack, err := newPack(path)
	if err != nil {
		return contracts.Changes{}, err
	}
	defer pack.discard()
	found, _, err := base.measure(ctx, pack)
	if err == nil {
		err = pack.finish(found)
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
func (b *baseline) measure(ctx context.Context, pack *packWriter) (manifest, *snapshot, error) {
	var loading errgroup.Group
	loading.Go(b.loadIndex)
	s := survey{root: string(b.Root), exclude: b.Exclude}
	for _, p := range b.Parts {
		if p.Head != "" {
			s.known = append(s.known, p.GitDir)
		}
	}
	now, err := s.take(ctx, string(b.Parts[0].GitDir))
	if loadErr := loading.Wait(); err != nil {
		return manifest{}, nil, err
	} else if loadErr != nil {
		return manifest{Measured: contracts.Changes{Gaps: []string{"the baseline is damaged: " + loadErr.Error()}}}, now, nil
	}
	d := &delta{base: b, now: now, pack: pack, limit: MaxPatched, gaps: slices.Concat(b.Gaps, now.gaps)}
	var found manifest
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
		if Sum(readSmall(string(b.RulesFile))) != b.Rules && slices.ContainsFunc(now.ignored, func(n Name) bool { return !d.wasIgnored(n) }) {
			d.gaps = append(d.gaps, "the repository's info/exclude changed, and may hide new files")
		}
	}
	found.Measured.Gaps, found.Measured.Complete = bound(d.gaps), len(d.gaps) == 0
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

func bound(gaps []string) []string {
	slices.SortStableFunc(gaps, cmp.Compare)
	if gaps = slices.Compact(gaps); len(gaps) > maxGaps {
		return append(gaps[:maxGaps:maxGaps], fmt.Sprintf("%d more paths or probes could not be read", len(gaps)-maxGaps))
	}
	return gaps
}
