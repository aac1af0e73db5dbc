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
)

// Measured is a run in a space whose closing snapshot has been taken.
type Measured struct {
	// Store holds its change set, and Changes is what the snapshot found. AmendPatch amends both.
	Store   string
	Changes *contracts.Changes
	// Earlier is the work of the space's runs before it, and Prepared when the space's setup was over.
	Earlier  change.Set
	Prepared time.Time
	Trace    shared.Trace
	Cache    *gitstate.StatusCache
}

// HasEdits reports whether edits made between runs wait for a patch to take them.
func (r Record) HasEdits() bool { return journal.Exists(r.editsStore()) }

// AmendPatch makes a run's patch the work that its space holds: without what came from
// upstream or leads back into the checkout, and with what was edited there since the
// run before. It returns the ignored files that were written there and are in no patch.
func AmendPatch(ctx context.Context, path string, m Measured) (left []git.Name, err error) {
	r, err := Open(path)
	if err != nil || !r.intact() {
		return nil, err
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
	own.Discarded, own.Cleaned = m.Trace.Discards(r.Path, own)
	tree, _ := git.Locate(r.Path)
	if origin, found := git.Locate(string(r.Origin)); found && cmp.Or(edits.From, own.From) != "" {
		edits, err = gitstate.Rebase(ctx, origin, tree, m.Earlier, edits, own)
		if err != nil {
			return nil, err
		}
		earlier, err := change.Compose(ctx, m.Earlier, edits)
		if err != nil {
			return nil, err
		}
		own, err = gitstate.Rebase(ctx, origin, tree, earlier, own, change.Set{})
		if err != nil {
			return nil, err
		}
		if upstream := cmp.Or(own.Upstream, edits.Upstream); upstream != "" {
			own.Began = r.Base
			if !origin.Contains(ctx, "HEAD", upstream) {
				changes.Warnings = append(changes.Warnings, fmt.Sprintf("its work builds on commit %.10s, "+
					"which your checkout lacks and its patch leaves out; pull or merge that first", upstream))
			}
		}
		changes.Committed = r.notFromRuns(ctx, origin, changes.Committed, m.Earlier)
	}
	changes.Paths, changes.Omitted = own.Paths(), own.Omitted()
	if len(edits.Changes)+len(own.Discarded)+len(own.Cleaned) > 0 || own.Began != "" || len(own.Changes) != len(measured.Changes) {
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
	if changes.OpenMerge, ignoredNames, err = gitstate.Leftovers(ctx, tree, m.Cache); err != nil || len(ignoredNames)+len(r.Exposed) == 0 {
		return nil, err
	}
	all := change.Set{Changes: slices.Concat(m.Earlier.Changes, edits.Changes, own.Changes)}
	written := r.search(ctx, ignoredNames, all, m.Prepared)
	return append(written.Files, written.Empty...), nil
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
func (r Record) notFromRuns(ctx context.Context, origin git.Checkout, paths []string, earlier change.Set) []string {
	earlier = earlier.Only(func(c change.File) bool { return slices.Contains(paths, c.Path.Reported()) })
	if len(earlier.Changes) == 0 {
		return paths
	}
	committed, err := gitstate.Committed(ctx, origin, earlier.Names(), cmp.Or(earlier.Upstream, r.Base))
	if err != nil {
		return paths
	}
	theirs := earlier.Only(func(c change.File) bool { return c.Before.Same(committed[0][c.Path]) }).Paths()
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(theirs, path) })
}
