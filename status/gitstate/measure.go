package gitstate

import (
	"context"
	"errors"
	"io/fs"
	"maps"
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
	// The order matters: another Measure stores the changes, and only then removes the baseline.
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
	found, err := base.saveChanges(ctx, store, cache)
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

// saveChanges stores how the tree differs from the baseline.
func (b *baseline) saveChanges(ctx context.Context, store string, cache *StatusCache) (change.Manifest, error) {
	pack, err := change.NewPack(change.StoreFile(store))
	if err != nil {
		return change.Manifest{}, err
	}
	defer pack.Discard()
	found, _, err := b.measure(ctx, pack, cache)
	if err != nil {
		return found, err
	}
	return found, pack.Finish(found)
}

// measure compares the baseline with each repository as it is now, and returns their snapshots by prefix.
func (b *baseline) measure(ctx context.Context, pack *change.Pack, cache *StatusCache) (change.Manifest, map[git.Name]*snapshot, error) {
	all, first, err := b.measureOne(ctx, pack, cache)
	if err != nil {
		return all, nil, err
	}
	snapshots := map[git.Name]*snapshot{"": first}
	for _, prefix := range slices.Sorted(maps.Keys(b.Others)) {
		found, now, err := b.Others[prefix].measureOne(ctx, pack, cache)
		if err != nil {
			return all, nil, err
		}
		all.AddRepo(prefix, found)
		snapshots[prefix] = now
	}
	return all, snapshots, nil
}

func (b *baseline) measureOne(ctx context.Context, pack *change.Pack, cache *StatusCache) (change.Manifest, *snapshot, error) {
	var loading errgroup.Group
	loading.Go(b.loadFiles)
	s := scan{root: string(b.Root), exclude: b.Exclude, cache: cache, ours: b.Spelled}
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
		newlyIgnored := func(n git.Name) bool { return !d.wasIgnored(n) }
		if git.Sum(git.ReadSmall(string(b.RulesFile))) != b.Rules && slices.ContainsFunc(now.ignored, newlyIgnored) {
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
				head = head || was.Head != is.Head
				staged = staged || was.Staged != is.Staged
			}
		}
	}
	return head, staged
}

// SaveSince stores in into, and returns, how a tree differs from the baseline in store.
func SaveSince(ctx context.Context, store, into string, cache *StatusCache) (change.Set, error) {
	base, err := loadBaseline(store)
	if err == nil {
		_, err = base.saveChanges(ctx, into, cache)
	}
	if err != nil {
		return change.Set{}, err
	}
	return change.Load(into)
}

// Drift is how a tree differs from its baseline, and what it holds that no change
// set can.
type Drift struct {
	contracts.Changes
	Ignored      []git.Name // files and whole folders
	Repositories []git.Name // inside the tree; a submodule only if it has commits of its own
}

// Since compares a tree with its baseline. It stores nothing, so it can be repeated.
func Since(ctx context.Context, store string) (Drift, error) {
	base, err := loadBaseline(store)
	if err != nil {
		return Drift{}, err
	}
	found, snapshots, err := base.measure(ctx, &change.Pack{}, nil)
	if err != nil {
		return Drift{}, err
	}
	drift := Drift{Changes: found.Measured}
	for _, prefix := range slices.Sorted(maps.Keys(snapshots)) {
		now := snapshots[prefix]
		drift.Ignored = append(drift.Ignored, git.NamesAt(prefix, now.ignored)...)
		removed := slices.DeleteFunc(git.KeptModules(string(now.parts[0].GitDir), ""), func(kept git.Part) bool {
			return slices.ContainsFunc(now.parts, func(p git.Part) bool { return p.GitDir == kept.GitDir })
		})
		for _, p := range slices.Concat(now.parts[1:], removed) {
			if !p.Submodule || p.HasOwnCommits(ctx, prefix.From(string(base.Root))) {
				drift.Repositories = append(drift.Repositories, p.Path.At(prefix))
			}
		}
	}
	return drift, nil
}
