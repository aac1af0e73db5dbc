package space

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/proc"
	"delegate/supervisor/space/apply"
	"delegate/supervisor/space/unsaved"
)

// ReleaseOptions says how to release a space. Its functions are given the space's runs,
// and are called while no other run can join.
type ReleaseOptions struct {
	InUse func(runs []string) bool
	// Changes returns the runs' cumulative change. An error counts as work that
	// may be unapplied.
	Changes func(runs []string) (change.Set, error)
	// Prepared is when the space's setup was over, if that is known.
	Prepared time.Time
	// Named returns the paths that the runs' agents were asked for, wrote or spoke of. Those are not build output.
	Named func() unsaved.Names
	// Only, if set, refuses a space that any run but these has used.
	Only []string
	// Force drops whatever the space holds. It does not override InUse.
	Force bool
	// KeepRetained refuses a retained space, as pruning does.
	KeepRetained bool
	// PatchKept says that the change lives on elsewhere, as in a flow's merged
	// result, so that its being unapplied is no obstacle.
	PatchKept bool
	// DryRun answers as a release would, but for BranchKept and a teardown that
	// would fail. It runs and removes nothing.
	DryRun bool
}

// Released says what a release did.
type Released struct {
	contracts.Space
	// BranchKept is true when the branch has commits of its own, or is checked out elsewhere.
	BranchKept bool `json:"branch_kept"`
	// Dropped names the ignored files and folders that were new in the space.
	Dropped []string `json:"dropped_ignored"`
	// GaveUp says what would have kept the space without Force.
	GaveUp   []string `json:"gave_up"`
	Warnings []string `json:"warnings,omitempty"`
}

// Release removes the space at path: its worktree, its record and, unless that
// has commits of its own, its branch. A refusal is a contracts.BadInput
// that names every obstacle.
func Release(ctx context.Context, path string, o ReleaseOptions) (Released, error) {
	var done Released
	err := withRecord(ctx, path, func(r *Record) error {
		if o.InUse(r.Runs) || o.Only != nil && !slices.Equal(o.Only, r.Runs) {
			return contracts.Refusef("the space %q is in use; wait for its run, or cancel it", r.Name)
		}
		if o.KeepRetained && r.Retained {
			return contracts.Refusef("the space %q is retained; `delegate space retain %s --off` lets it go", r.Name, r.argument())
		}
		obstacles, dropped := r.obstacles(ctx, o)
		if err := ctx.Err(); err != nil {
			return err
		}
		if !o.Force && len(obstacles) > 0 {
			return contracts.Refusef("the space %q holds %s; save what you need from %s, "+
				"or drop it with `delegate space release %s --force`", r.Name, strings.Join(obstacles, ", and "), r.Folder(), r.argument())
		}
		done = Released{Space: r.Space, Dropped: git.Report(dropped), GaveUp: append([]string{}, obstacles...)}
		if o.DryRun {
			return nil
		}
		if err := r.TearDown(ctx); err != nil && (!o.Force || ctx.Err() != nil) {
			return contracts.Refusef("the space %q stays, for %v; mend that and release it again, "+
				"or go on regardless with `delegate space release %s --force`", r.Name, err, r.argument())
		} else if err != nil {
			done.GaveUp = append(done.GaveUp, "whatever its setup made elsewhere, for "+err.Error())
		}
		// From here on the space is unready, and a sweep finishes what a kill interrupts.
		err := journal.MoveDurably(sidecar(path, records), sidecar(path, making))
		if err == nil {
			if done.BranchKept, err = r.remove(ctx); disk.InUse(err) {
				done.Warnings = append(done.Warnings, fmt.Sprintf("a program still uses part of the space (%v); "+
					"`delegate prune` removes the rest once that has ended", err))
				return nil
			}
		}
		return err
	})
	if err != nil {
		return Released{}, err
	}
	return done, nil
}

// obstacles describes all that keeps the space, and names the new ignored files that would go with it.
func (r Record) obstacles(ctx context.Context, o ReleaseOptions) (held []string, dropped []git.Name) {
	add := func(what string, names []string) {
		if len(names) > 0 {
			held = append(held, what+" ("+plaintext.Some(names)+")")
		}
	}
	set, err := o.Changes(r.Runs)
	if err != nil {
		held = append(held, fmt.Sprintf("work that was not measured (%v)", err))
	}
	// The user may have brought it over some other way.
	if !o.PatchKept && r.Holds(set) && !apply.Contains(ctx, string(r.Origin), set) {
		add("unapplied work", set.Paths())
	}
	add("files that its patch leaves out", set.Omitted())
	if len(set.Gaps) > 0 {
		held = append(held, "work that may be missing from its patch ("+set.Gaps[0]+")")
	}
	drift, edits := r.drift(ctx)
	held = slices.Concat(held, r.Unpatched, edits)
	for _, t := range r.Trees() {
		held = append(held, t.Says(t.Held(ctx)...)...)
	}
	if !journal.Exists(r.Folder()) {
		return held, nil
	}
	add("files that were written outside its repositories", git.Report(r.Above().Changed(r.Between)))
	found := r.search(ctx, drift.Ignored, set, unsaved.Space{Prepared: o.Prepared, Named: o.Named})
	repositories := slices.Concat(drift.Repositories, found.Repositories)
	slices.Sort(repositories)
	add("repositories whose history no patch holds", git.Report(slices.Compact(repositories)))
	add("ignored files that were written there and have no other copy", git.Report(found.Files))
	add("files that cannot be read", git.Report(found.Unreadable))
	add("processes that still work in it", proc.Describe(proc.Within(r.Folder())))
	return held, r.newAmong(drift.Ignored)
}

// argument is how a command that is typed in our working folder names the space.
func (r Record) argument() string {
	if found, err := Find(".", r.Name); err == nil && found.Path == r.Path {
		return r.Name
	}
	return plaintext.ShellWord(r.Path)
}

// Edits names the paths that have changed since the space's last run ended, and that the next would take into its patch.
// What cannot be compared may hide edits, so it is named too.
func (r Record) Edits(ctx context.Context) []string {
	if len(r.Active) > 0 {
		return nil
	}
	drift, unknown := r.drift(ctx)
	waiting, _ := change.Load(r.editsStore()) // Only a run that never began leaves any.
	paths := slices.DeleteFunc(slices.Concat(drift.Paths, waiting.Paths()), func(path string) bool {
		return slices.ContainsFunc(r.Exposed, git.Name(path).Under)
	})
	if len(drift.Paths) == 0 {
		return append(paths, unknown...)
	}
	return paths
}

// drift describes what has changed in the space since its last run ended.
func (r Record) drift(ctx context.Context) (drift gitstate.Drift, edits []string) {
	if _, err := os.Lstat(r.Folder()); os.IsNotExist(err) {
		return drift, nil
	}
	drift, err := gitstate.Since(ctx, sidecar(r.Path, baselines))
	switch {
	case len(r.Active) > 0:
		last := journal.Folder(r.Active[0])
		if last.Has(journal.ResultFile) {
			return drift, []string{"whatever was written after the closing snapshot of " + last.ID() + ", by its checks or by anyone else"}
		}
		return drift, []string{fmt.Sprintf("whatever was written after %s, whose end was never recorded "+
			"(`delegate collect %[1]s` records a lost run's)", last.ID())}
	case err != nil:
		return drift, []string{fmt.Sprintf("files that cannot be compared with the end of its last run (%v)", err)}
	}
	if len(drift.Paths) > 0 {
		edits = append(edits, "edits made after "+filepath.Base(r.Runs[len(r.Runs)-1])+" ended ("+plaintext.Some(drift.Paths)+")")
	}
	if !drift.Complete {
		edits = append(edits, "files that cannot be compared with the end of its last run ("+drift.Gaps[0]+")")
	}
	return drift, edits
}

// newAmong returns what is in no patch and did not come from the user's checkout,
// given the space's ignored files and folders.
func (r Record) newAmong(ignored []git.Name) (fresh []git.Name) {
	for _, top := range slices.Concat(ignored, r.Exposed) {
		included := slices.Contains(r.Included, top)
		_ = filepath.WalkDir(filepath.Join(r.Path, string(top)), func(path string, entry fs.DirEntry, err error) error {
			name := git.NameOf(r.Path, path)
			copied := included && (name == top || journal.Exists(filepath.Join(string(r.Origin), string(name))))
			if err != nil || copied || r.follows(name, entry.IsDir()) {
				return nil // What cannot be listed cannot be named.
			}
			fresh = append(fresh, name)
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
	}
	return fresh
}

// search finds what would be lost with the space, given its ignored files, its patch, and what only its runs can tell.
func (r Record) search(ctx context.Context, ignored []git.Name, set change.Set, runs unsaved.Space) (all unsaved.Found) {
	for _, t := range r.Trees() {
		if !journal.Exists(t.Path) {
			continue
		}
		found := unsaved.Search(ctx, unsaved.Space{
			Path: t.Path, Origin: t.Origin, GitDirs: t.Entries(), Prepared: runs.Prepared, Named: runs.Named,
			Ignored:  git.NamesIn(t.Prefix, slices.Concat(ignored, r.Exposed)),
			Included: git.NamesIn(t.Prefix, r.Included), Followed: git.NamesIn(t.Prefix, r.Followed),
		}, set.In(t.Prefix))
		all.Files = append(all.Files, git.NamesAt(t.Prefix, found.Files)...)
		all.Empty = append(all.Empty, git.NamesAt(t.Prefix, found.Empty)...)
		all.Repositories = append(all.Repositories, git.NamesAt(t.Prefix, found.Repositories)...)
		all.Unreadable = append(all.Unreadable, git.NamesAt(t.Prefix, found.Unreadable)...)
	}
	return all
}
