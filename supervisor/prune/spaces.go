package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/supervisor/local"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
	"delegate/supervisor/space/apply"
)

// spaceOf returns the space on this machine that a run was given. The run knows
// where that is, whatever XDG_STATE_HOME says now.
func spaceOf(folder journal.Folder) *contracts.Space {
	h, err := run.Open(folder)
	if err != nil {
		return nil
	}
	return h.Worktree()
}

// folderOf finds a run that a space names in our runs folder, which may have been
// moved since, or be reached by another path.
func (p *pruning) folderOf(stored string) journal.Folder {
	if here := p.store.Folder(filepath.Base(stored)); run.Exists(here) {
		return here
	}
	return journal.Folder(stored)
}

// pruneSpaces releases each space whose runs may all go, if that is safe. Any
// other space keeps its runs, for its patch is made of theirs.
func (p *pruning) pruneSpaces(ctx context.Context) error {
	byPath := map[string][]journal.Folder{}
	for folder, why := range p.keeps {
		if s := spaceOf(folder); s != nil && why == "" {
			byPath[s.Path] = append(byPath[s.Path], folder)
		}
	}
	orphaned := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		record, err := space.Open(path)
		if err != nil && !errors.Is(err, space.ErrNoSpace) {
			p.keep(byPath[path], "the record of its space cannot be read: "+err.Error())
			continue
		}
		if err == nil && !p.released[path] {
			p.pruneSpace(ctx, record)
		}
		for _, folder := range byPath[path] {
			if p.orphaned(folder, record) {
				orphaned[path] = true
			}
		}
	}
	if len(orphaned) == 0 {
		return ctx.Err()
	}
	return p.keepOnlyCopies(ctx, orphaned)
}

// orphaned reports whether a run's space is gone, with nothing to say that its work is safe.
// record is what now stands at that space's path: another space may have taken the name.
func (p *pruning) orphaned(folder journal.Folder, record space.Record) bool {
	return !record.HasRun(folder.ID()) && !run.Released(folder) && !p.inFlowPatch[folder.ID()]
}

func (p *pruning) pruneSpace(ctx context.Context, record space.Record) {
	due, why := dueAmong(p.keeps, record.Runs, p.folderOf, "its space "+record.Name+" has other runs that stay")
	if len(due) > 0 && why == "" {
		options := space.ReleaseOptions{Only: record.Runs, KeepRetained: true, DryRun: !p.pruned.Removed}
		released, err := local.ReleaseSpace(ctx, record.Path, options)
		if err == nil {
			p.pruned.AddSpace(released.Name, released.Dropped)
		} else {
			why = err.Error()
		}
	}
	p.keep(due, why)
}

// keep gives a reason to stay to those of some runs that are due and have none.
func (p *pruning) keep(folders []journal.Folder, why string) {
	for _, folder := range folders {
		if earlier, due := p.keeps[folder]; due {
			p.keeps[folder] = cmp.Or(earlier, why)
		}
	}
}

// keepOnlyCopies keeps the runs whose spaces, at these paths, are gone without a release,
// unless the checkout has their work.
func (p *pruning) keepOnlyCopies(ctx context.Context, paths map[string]bool) error {
	ids, err := p.store.Runs()
	// A space's last run has its whole patch, which is made of the earlier runs' too.
	chains, covered := map[journal.Folder][]journal.Folder{}, map[journal.Folder]bool{}
	for _, id := range ids {
		folder := p.store.Folder(id)
		path := contracts.Value(spaceOf(folder)).Path
		if !paths[path] {
			continue
		}
		if record, _ := space.Open(path); !p.orphaned(folder, record) {
			continue
		}
		for _, stored := range run.Earlier(folder) {
			chains[folder] = append(chains[folder], p.folderOf(stored))
			covered[p.folderOf(stored)] = true
		}
		chains[folder] = append(chains[folder], folder)
	}
	for _, last := range slices.Sorted(maps.Keys(chains)) {
		if covered[last] {
			continue
		}
		why := onlyCopy(ctx, last, chains[last])
		if _, due := p.keeps[last]; why == "" && !due {
			why = "the patch of " + last.ID() + ", which stays, is made of its own"
		}
		p.keep(chains[last], why)
		if why == "" && p.pruned.Removed {
			// Once one of them has gone, the others could not be judged again.
			for _, folder := range chains[last] {
				run.SetReleased(folder, true)
			}
		}
	}
	return cmp.Or(err, ctx.Err())
}

// onlyCopy says why the runs of a space that is gone must stay, or is empty.
func onlyCopy(ctx context.Context, last journal.Folder, chain []journal.Folder) string {
	if !run.ReachedSpace(last) {
		return ""
	}
	// One path to a command, and no -f, as PowerShell takes it too.
	var removals []string
	for _, folder := range chain {
		removals = append(removals, "rm -r "+plaintext.ShellWord(string(folder)))
	}
	giveUp := strings.Join(removals, "; ")
	var set change.Set
	r, err := run.Open(last)
	if err == nil {
		set, err = r.Changes(ctx, true)
	}
	switch {
	case err != nil:
		return fmt.Sprintf("its space is gone, and its work cannot be read (%v); `%s` gives it up", err, giveUp)
	case len(set.Paths()) == 0 || apply.Delivered(ctx, r.Metadata().Checkout, set):
		return ""
	}
	return fmt.Sprintf("its space is gone, so it has the only copy of unapplied work; `delegate diff %s --cumulative` shows that, "+
		"and `%s` gives it up", last.ID(), giveUp)
}
