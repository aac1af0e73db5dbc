package space

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/shared"
	"delegate/supervisor/space/unsaved"
)

// Measured is a run in a space whose closing snapshot has been taken.
type Measured struct {
	// Store holds its change set, and Changes is what the snapshot found. AmendPatch amends both.
	Store   string
	Changes *contracts.Changes
	// Earlier is the work of the space's runs before it, and Prepared when the space's setup was over.
	Earlier  change.Set
	Prepared time.Time
	// Traces has, by prefix, the git commands that ran in each repository.
	Traces map[git.Name]shared.Trace
	Cache  *gitstate.StatusCache
}

// HasEdits reports whether edits made between runs wait for a patch to take them.
func (r Record) HasEdits() bool { return journal.Exists(r.editsStore()) }

// AmendPatch makes a run's patch the work that its space holds: without what came from
// upstream or leads back into the checkout, and with what was edited there since the
// run before. It returns the ignored files that were written there and are in no patch.
func AmendPatch(ctx context.Context, path string, m Measured) (left []git.Name, err error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	} else if damage := r.damage(); damage != "" {
		return nil, errors.New(damage)
	}
	measured, err := change.Load(m.Store)
	if err != nil {
		return nil, err
	}
	edits, err := change.LoadIfAny(r.editsStore())
	if err != nil {
		return nil, err
	}
	edits = edits.Only(r.staysInside)
	own := measured.Only(r.staysInside)
	changes := m.Changes
	restated := len(own.Changes) != len(measured.Changes)
	for _, t := range r.Trees() {
		editsHere, ownHere, err := t.amend(ctx, m, edits.In(t.Prefix), own.In(t.Prefix))
		if err != nil {
			return nil, err
		}
		restated = restated || len(ownHere.Discarded)+len(ownHere.Cleaned) > 0 || ownHere.Began != "" ||
			len(ownHere.Changes) != len(own.In(t.Prefix).Changes)
		edits, own = edits.With(t.Prefix, editsHere), own.With(t.Prefix, ownHere)
	}
	if strays := r.Above().Changed(r.Between); len(strays) > 0 {
		gap := git.Some(strays...) + " changed outside the space's repositories, where no patch reaches"
		own.Gaps, restated = append(own.Gaps, gap), true
		changes.Gaps, changes.Complete = append(changes.Gaps, gap), false
	}
	changes.Paths, changes.Omitted = own.Paths(), own.Omitted()
	if len(edits.Changes) > 0 || restated {
		if err := saveJoined(ctx, m.Store, edits, own); err != nil {
			return nil, err
		}
	}
	changes.Brought = edits.Paths()
	if len(changes.Brought) > 0 {
		changes.Warnings = append(changes.Warnings, "its patch includes what was edited in the space before it began: "+
			plaintext.Some(changes.Brought))
	}
	if r.HasEdits() {
		if err := r.editsTaken(ctx); err != nil {
			return nil, err
		}
	}
	for _, what := range r.Unpatched {
		if what != editsPending {
			changes.Warnings = append(changes.Warnings, "the space holds "+what)
		}
	}
	// All of a space's work is applied together, so a merge that an earlier run left open counts too.
	var ignoredNames []git.Name
	changes.OpenMerge = ""
	for _, t := range r.Trees() {
		tree, _ := git.At(t.Path)
		open, ignored, err := gitstate.Leftovers(ctx, tree, m.Cache)
		if err != nil {
			return nil, err
		}
		changes.OpenMerge = cmp.Or(changes.OpenMerge, git.PlacedIn(t.Prefix, open))
		ignoredNames = append(ignoredNames, git.NamesAt(t.Prefix, ignored)...)
	}
	if len(ignoredNames)+len(r.Exposed) == 0 {
		return nil, nil
	}
	all := change.Set{Changes: slices.Concat(m.Earlier.Changes, edits.Changes, own.Changes)}
	written := r.search(ctx, ignoredNames, all, unsaved.Space{Prepared: m.Prepared})
	return append(written.Files, written.Empty...), nil
}

// amend takes upstream's commits out of one repository's part of the edits and of the run's own change.
func (t Tree) amend(ctx context.Context, m Measured, edits, own change.Set) (_, _ change.Set, err error) {
	own.Discarded, own.Cleaned = m.Traces[t.Prefix].Discards(t.Path, own)
	origin, found := git.Locate(t.Origin)
	if !found || cmp.Or(edits.From, own.From) == "" {
		return edits, own, nil
	}
	tree, _ := git.At(t.Path)
	before := m.Earlier.In(t.Prefix)
	if edits, err = gitstate.Rebase(ctx, origin, tree, before, edits, own); err != nil {
		return edits, own, err
	}
	earlier, err := change.Compose(ctx, before, edits)
	if err != nil {
		return edits, own, err
	}
	if own, err = gitstate.Rebase(ctx, origin, tree, earlier, own, change.Set{}); err != nil {
		return edits, own, err
	}
	if upstream := cmp.Or(own.Upstream, edits.Upstream); upstream != "" {
		own.Began = t.Base
		if !origin.Contains(ctx, "HEAD", upstream) {
			m.Changes.Warnings = append(m.Changes.Warnings, t.Says(fmt.Sprintf("its work builds on commit %.10s, "+
				"which your checkout lacks and its patch leaves out; pull or merge that first", upstream))...)
		}
	}
	m.Changes.Committed = t.notFromRuns(ctx, origin, m.Changes.Committed, before)
	return edits, own, nil
}

func (r Record) editsTaken(ctx context.Context) error {
	return withRecord(ctx, r.Path, func(r *Record) error {
		r.Unpatched = slices.DeleteFunc(r.Unpatched, func(what string) bool { return what == editsPending })
		return errors.Join(r.write(records), os.RemoveAll(r.editsStore()))
	})
}

// staysInside is false for a new link to the same path in the checkout, as to its
// node_modules. Once applied, it would point at itself.
func (r Record) staysInside(c change.File) bool {
	return c.Before.Exists() || c.After.Mode != change.Symlink ||
		disk.RealPath(filepath.Join(r.Path, string(c.Path))) != disk.RealPath(filepath.Join(string(r.Origin), string(c.Path)))
}

// notFromRuns leaves out the paths at which all that was uncommitted is the work of earlier runs.
func (t Tree) notFromRuns(ctx context.Context, origin git.Checkout, paths []string, earlier change.Set) []string {
	earlier = earlier.Only(func(c change.File) bool { return slices.Contains(paths, c.Path.At(t.Prefix).Reported()) })
	if len(earlier.Changes) == 0 {
		return paths
	}
	committed, err := gitstate.Committed(ctx, origin, earlier.Names(), cmp.Or(earlier.Upstream, t.Base))
	if err != nil {
		return paths
	}
	earlier = earlier.Only(func(c change.File) bool { return c.Before.Same(committed[0][c.Path]) })
	theirs := git.Report(git.NamesAt(t.Prefix, earlier.Names()))
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(theirs, path) })
}
