package space

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate"
)

// Terms says how to release a space. Its functions are given the space's runs,
// and are called while no other run can join.
type Terms struct {
	InUse func(runs []string) bool
	// Changes returns the runs' cumulative change. An error counts as work that
	// may be unapplied.
	Changes func(runs []string) (gitstate.ChangeSet, error)
	// Force drops whatever the space holds. It does not override InUse.
	Force bool
	// KeepRetained refuses a retained space, as pruning does.
	KeepRetained bool
	// PatchKept says that the change lives on elsewhere, as in a flow's merged
	// result, so that its being unapplied is no obstacle.
	PatchKept bool
	// DryRun answers as a release would, but for BranchKept, and removes nothing.
	DryRun bool
}

// Released says what a release did.
type Released struct {
	contracts.Space
	// BranchKept is true when the branch has commits of its own, or is checked out elsewhere.
	BranchKept bool `json:"branch_kept"`
	// Dropped names the ignored files and folders that were new in the space.
	Dropped []string `json:"dropped_ignored"`
}

// Release removes the space at path: its worktree, its record and, unless that
// has commits of its own, its branch. A refusal is a *contracts.Error with
// ExitUsage that names every obstacle.
func Release(ctx context.Context, path string, t Terms) (Released, error) {
	var done Released
	err := withRecord(ctx, path, func(r *Record) error {
		if t.InUse(r.Runs) {
			return contracts.Refusef("the space %q is in use; wait for its run, or cancel it", r.Name)
		}
		if t.KeepRetained && r.Retained {
			return contracts.Refusef("the space %q is retained; release it by name", r.Name)
		}
		drift, obstacles := r.drift(ctx)
		if !t.Force {
			obstacles = slices.Concat(r.unsaved(ctx, t), r.Stray, obstacles)
			if len(drift.Repositories) > 0 {
				obstacles = append(obstacles, "repositories whose history no patch holds ("+some(gitstate.Report(drift.Repositories))+")")
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if !t.Force && len(obstacles) > 0 {
			return contracts.Refusef("the space %q holds %s; save what you need from %s, or drop it with `delegate space release %[1]s --force`", r.Name, strings.Join(obstacles, ", and "), r.Path)
		}
		if done = (Released{Space: r.Space, Dropped: gitstate.Report(r.newAmong(drift.Ignored))}); t.DryRun {
			return nil
		}
		if err := r.TearDown(ctx); err != nil && (!t.Force || ctx.Err() != nil) {
			return contracts.Refusef("the space %q stays, for %v", r.Name, err)
		}
		// From here on the space is unready, and a sweep finishes what a kill interrupts.
		if err := os.MkdirAll(filepath.Dir(beside(path, making)), 0o700); err != nil {
			return err
		}
		err := os.Rename(beside(path, records), beside(path, making))
		if err == nil {
			done.BranchKept, err = r.remove(ctx)
		}
		return err
	})
	return done, err
}

// newAmong returns what is in no patch and did not come from the user's checkout,
// given the space's ignored files and folders.
func (r Record) newAmong(ignored []gitstate.Name) (fresh []gitstate.Name) {
	for _, top := range slices.Concat(ignored, r.Exposed) {
		included := slices.Contains(r.Included, top)
		_ = filepath.WalkDir(filepath.Join(r.Path, string(top)), func(path string, entry fs.DirEntry, err error) error {
			name := gitstate.Name(path[len(r.Path)+1:])
			if err != nil || r.follows(name, entry.IsDir()) || included && (name == top || exists(filepath.Join(string(r.Origin), string(name)))) {
				return nil //nolint:nilerr // What cannot be listed cannot be named.
			}
			if fresh = append(fresh, name); entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
	}
	return fresh
}

// follows reports whether a file is followed, or a folder holds one that is.
func (r Record) follows(n gitstate.Name, folder bool) bool {
	if folder {
		n += "/"
	}
	i, found := slices.BinarySearch(r.Followed, n)
	return found || folder && i < len(r.Followed) && strings.HasPrefix(string(r.Followed[i]), string(n))
}

// unsaved describes the runs' work that would be lost with the space.
func (r Record) unsaved(ctx context.Context, t Terms) (obstacles []string) {
	set, err := t.Changes(r.Runs)
	if err != nil {
		return []string{fmt.Sprintf("work that was not measured (%v)", err)}
	}
	if !t.PatchKept && r.Holds(set) {
		// The user may have brought it over some other way.
		if p, err := planWrites(ctx, string(r.Origin), set, history{}); err != nil || len(p.writes)+len(p.conflicts) > 0 {
			obstacles = append(obstacles, "unapplied work ("+some(set.Paths())+")")
		}
	}
	if omitted := set.Omitted(); len(omitted) > 0 {
		obstacles = append(obstacles, "files that its patch leaves out ("+some(omitted)+")")
	}
	if len(set.Gaps) > 0 {
		obstacles = append(obstacles, "work that may be missing from its patch ("+set.Gaps[0]+")")
	}
	return obstacles
}

// drift describes what has changed in the space since its last run ended.
func (r Record) drift(ctx context.Context) (drift gitstate.Drift, edits []string) {
	if !exists(r.Path) {
		return drift, nil
	}
	drift, err := gitstate.Since(ctx, beside(r.Path, marks))
	switch {
	case len(r.Unsettled) > 0:
		return drift, []string{"whatever was written after " + filepath.Base(r.Unsettled[0]) + ", whose end was never recorded"}
	case err != nil:
		return drift, []string{fmt.Sprintf("files that cannot be compared with the end of its last run (%v)", err)}
	}
	if len(drift.Paths) > 0 {
		edits = append(edits, "edits made after "+filepath.Base(r.Runs[len(r.Runs)-1])+" ended ("+some(drift.Paths)+")")
	}
	if !drift.Complete {
		edits = append(edits, "files that cannot be compared with the end of its last run ("+drift.Gaps[0]+")")
	}
	return drift, edits
}

// some names the first few paths, safely for a terminal.
func some(paths []string) string {
	const shown = 10
	var names []string
	for _, path := range paths[:min(len(paths), shown)] {
		if quoted := fmt.Sprintf("%q", path); quoted[1:len(quoted)-1] != path {
			path = quoted
		}
		names = append(names, path)
	}
	if len(paths) > shown {
		names = append(names, fmt.Sprintf("%d more", len(paths)-shown))
	}
	return strings.Join(names, ", ")
}
