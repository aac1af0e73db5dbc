package space

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// Join adds a run to the ready space at path, as a resume does, and takes back
// what earlier checks wrote there. It refuses a space that has been released.
func Join(ctx context.Context, path, run string) (warnings []string, err error) {
	err = withRecord(ctx, path, func(r *Record) (err error) {
		warnings, err = r.join(ctx, run)
		return err
	})
	return warnings, err
}

func (r *Record) join(ctx context.Context, run string) (warnings []string, err error) {
	if damage := r.damage(); damage != "" {
		return nil, contracts.Refusef("%s; save what you need from %s, then run `delegate space release %s --force`",
			damage, r.Folder(), r.Name)
	}
	if slices.Contains(r.Runs, run) {
		return nil, nil
	}
	wrote, warnings, err := r.undoChecks(ctx, filepath.Join(run, journal.TakenBackDir))
	if err != nil {
		return nil, fmt.Errorf("what earlier checks wrote in the space %q could not be taken back (%w); mend that and try again, "+
			"or start in a new space", r.Name, err)
	}
	if len(r.Active) == 0 {
		r.keepEdits(ctx, wrote)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.Runs, r.Active = append(r.Runs, run), append(r.Active, run)
	if err := r.write(records); err != nil {
		return nil, err
	}
	return warnings, os.RemoveAll(r.checksStore())
}

// editsStore holds what was edited in the space between runs, until a run's patch takes it over.
func (r Record) editsStore() string { return filepath.Join(sidecar(r.Path, baselines), "edits") }

// editsPending stands in Unpatched for as long as there is an editsStore.
const editsPending = "edits made between its runs"

// keepEdits stores how the space has changed since its last run ended. That baseline
// has what its checks wrote, which has been taken back since.
func (r *Record) keepEdits(ctx context.Context, wrote change.Set) {
	since := r.editsStore() + ".now"
	defer os.RemoveAll(since)
	set, err := gitstate.SaveSince(ctx, sidecar(r.Path, baselines), since, nil)
	waiting, _ := change.Load(r.editsStore()) // Only a run that never began leaves any.
	if err == nil {
		set, err = change.Compose(ctx, waiting, wrote, set)
	}
	set = set.Only(func(c change.File) bool { return !c.Undone() && !slices.ContainsFunc(r.Exposed, c.Path.Under) })
	whole := set.Only(func(c change.File) bool { return !c.Omitted() })
	whole.Gaps = nil
	if err == nil && len(whole.Changes)+len(waiting.Changes) > 0 {
		err = saveJoined(ctx, r.editsStore(), whole)
		if !slices.Contains(r.Unpatched, editsPending) {
			r.Unpatched = append(r.Unpatched, editsPending)
		}
	}
	switch {
	case err != nil:
		r.Unpatched = append(r.Unpatched, fmt.Sprintf("files that cannot be compared with the end of an earlier run (%v)", err))
	case len(set.Gaps) > 0:
		r.Unpatched = append(r.Unpatched, "files that cannot be compared with the end of an earlier run ("+set.Gaps[0]+")")
	case len(set.Omitted()) > 0:
		r.Unpatched = append(r.Unpatched, "edits made between its runs that no patch can hold ("+plaintext.Some(set.Omitted())+")")
	}
}

// Follow keeps the files that sets wrote, in this order, measured in the space at path.
func Follow(ctx context.Context, path string, sets []change.Set) error {
	return update(ctx, path, func(r *Record) { r.follow(sets...) })
}

func (r *Record) follow(sets ...change.Set) {
	files := map[git.Name]bool{}
	for _, name := range r.Followed {
		files[name] = true
	}
	for _, set := range sets {
		for _, c := range set.Changes {
			files[c.Path] = true
			if !c.After.Exists() {
				delete(files, c.Path)
			}
		}
	}
	r.Followed = slices.Sorted(maps.Keys(files))
}

// Leave notes that a run has wholly ended, checks and all. Whatever changes in
// the space from now on is an edit that Release will not drop unasked. A second
// call for a run, or one for a space that is gone, does nothing.
func Leave(ctx context.Context, path, run string, cache *gitstate.StatusCache) error {
	return unlessGone(withRecord(ctx, path, func(r *Record) error {
		at := slices.Index(r.Active, run)
		if at < 0 {
			return nil
		}
		var err error
		if r.intact() {
			whole := r.Scope()
			whole.Exclude = nil
			err = gitstate.SaveBaseline(ctx, path, sidecar(path, baselines), cache, whole)
		} else {
			err = os.RemoveAll(sidecar(path, baselines))
		}
		if err != nil {
			return err
		}
		r.Active = slices.Delete(r.Active, at, at+1)
		// Of runs that overlap, the last to end saw what stayed, so its patch goes on top.
		// One that was lost may stay active, but has its result and keeps its place.
		later := slices.DeleteFunc(slices.Clone(r.Active), func(other string) bool { return journal.Folder(other).Has(journal.ResultFile) })
		r.Runs = slices.DeleteFunc(r.Runs, func(other string) bool { return other == run || slices.Contains(later, other) })
		r.Runs = slices.Concat(r.Runs, []string{run}, later)
		return r.write(records)
	}))
}
