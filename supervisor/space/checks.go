package space

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
	"delegate/supervisor/space/unsaved"
)

// What passing checks write joins the run's patch. What failing ones write is in no
// patch, so no later run may rely on it. It stays in the space, for whoever wants
// to look, until the next run joins.

// checksStore holds a baseline while a run's checks are under way, and then what they wrote.
func (r Record) checksStore() string { return filepath.Join(sidecar(r.Path, baselines), "checks") }

// asideStore holds the ignored files that are out of the space for a round of checks.
func (r Record) asideStore() string { return filepath.Join(sidecar(r.Path, baselines), "aside") }

// BeginChecks records the space as a run has left it. alone is asked while no run
// can join: beside another run, nothing tells the checks' writes from its work.
func BeginChecks(ctx context.Context, path string, alone func() bool, cache *gitstate.StatusCache) error {
	return withRecord(ctx, path, func(r *Record) error {
		if err := os.RemoveAll(r.checksStore()); err != nil || !r.intact() {
			return err
		}
		// An empty store tells the next run that checks wrote unwatched.
		if err := disk.MakePrivate(r.checksStore()); err != nil || !alone() {
			return err
		}
		return gitstate.SaveBaseline(ctx, path, r.checksStore(), cache, r.Scope())
	})
}

// Writes is what checks have written since BeginChecks.
type Writes struct {
	// Watched is false when another run has been in the space meanwhile.
	Watched bool
	// Paths would join the patch. Undone holds those at which work was taken out of the space.
	Paths, Undone []string
}

// CheckWrites compares the space with BeginChecks. store holds the run's own change.
func CheckWrites(ctx context.Context, path, store string, cache *gitstate.StatusCache) (w Writes, err error) {
	err = withRecord(ctx, path, func(r *Record) error {
		peek := r.checksStore() + ".now"
		defer os.RemoveAll(peek)
		set, err := gitstate.SaveSince(ctx, r.checksStore(), peek, cache)
		if errors.Is(err, os.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		set = set.Only(belongsInPatch)
		w.Watched = true
		w.Paths = set.Paths()
		if len(w.Paths) > 0 {
			w.Undone, err = r.undone(ctx, set, store)
		}
		return err
	})
	return w, err
}

// undone names the paths at which checks took the run's or the user's work away,
// as `git stash` and `git clean` do. Nothing tells whether the tests ran before or after.
func (r Record) undone(ctx context.Context, wrote change.Set, store string) ([]string, error) {
	own, err := change.LoadIfAny(store)
	if err != nil {
		return nil, err
	}
	committed := map[git.Name]change.Version{}
	for _, t := range r.Trees() {
		tree, _ := git.At(t.Path)
		found, err := gitstate.Committed(ctx, tree, wrote.In(t.Prefix).Names(), cmp.Or(own.In(t.Prefix).Upstream, t.Base))
		if err != nil {
			return nil, err
		}
		for name, version := range found[0] {
			committed[name.At(t.Prefix)] = version
		}
	}
	return wrote.Only(func(c change.File) bool {
		ours, isOurs := own.Find(c.Path)
		switch {
		case c.Before.Exists() && !isOurs && !r.follows(c.Path, false):
			return false // The setup wrote it, or nobody did.
		case !c.After.Exists():
			return !unsaved.IsByProduct(c.Path)
		}
		return (c.After.Same(committed[c.Path]) || isOurs && c.After.Same(ours.Before)) && !c.Reformatted()
	}).Paths(), nil
}

// belongsInPatch is false for the caches and logs that a project has forgotten to ignore.
func belongsInPatch(c change.File) bool { return c.Before.Exists() || !unsaved.IsByProduct(c.Path) }

// SetAside takes ignored files out of the space, or for included ones puts the
// checkout's in their place. It returns the names of the new ones.
func SetAside(ctx context.Context, path string, names []git.Name) (fresh []string, err error) {
	err = withRecord(ctx, path, func(r *Record) error {
		var set change.Set
		tree, checkout := change.NewTree(r.Path), change.NewTree(string(r.Origin))
		for _, name := range slices.Sorted(slices.Values(names)) {
			c := change.File{Path: name}
			if c.After, err = tree.Read(ctx, name); err == nil && slices.ContainsFunc(r.Included, name.Under) {
				c.Before, err = checkout.Read(ctx, name)
			}
			if err != nil {
				return err
			} else if !c.Undone() {
				set.Changes = append(set.Changes, c)
			}
		}
		if err := set.SaveWhole(r.asideStore()); err != nil {
			return err
		}
		if set, err = change.Load(r.asideStore()); err != nil {
			return err
		}
		fresh = set.Only(isNew).Paths()
		return apply.WriteFiles(ctx, r.Path, set.Reversed().Changes)
	})
	return fresh, err
}

func isNew(c change.File) bool { return !c.Before.Exists() }

// PutBackNew returns to the space the new files among those that were set aside.
func PutBackNew(ctx context.Context, path string) error {
	return withRecord(ctx, path, func(r *Record) error {
		_, err := r.putBack(ctx, isNew)
		return err
	})
}

func (r Record) putBack(ctx context.Context, wanted func(change.File) bool) (change.Set, error) {
	set, err := change.LoadIfAny(r.asideStore())
	if err != nil || len(set.Changes) == 0 {
		return set, err
	}
	return set, apply.WriteFiles(ctx, r.Path, set.Only(wanted).Changes)
}

// Additions says what joins a run's patch when its checks are over.
type Additions struct {
	// Store is the run's, and empty if the checks did not pass.
	Store string
	// Ignored is true when they passed only with the new ignored files.
	Ignored bool
	// Whole is true when the run was wholly measured, so that all that is new above the repositories is its checks'.
	Whole bool
}

// EndChecks puts back what was set aside, and stores what has been written since
// BeginChecks, unless a run has joined meanwhile. It returns the paths that it added.
func EndChecks(ctx context.Context, path string, add Additions, cache *gitstate.StatusCache) (added []string, err error) {
	err = withRecord(ctx, path, func(r *Record) error {
		aside, err := r.putBack(ctx, func(c change.File) bool { return !add.Ignored || !isNew(c) })
		if err == nil {
			_, err = gitstate.Measure(ctx, r.checksStore(), cache)
		}
		if err == nil && add.Store != "" {
			added, err = r.addToPatch(ctx, add.Store, aside.Only(func(c change.File) bool { return add.Ignored && isNew(c) }))
		}
		if err == nil && add.Whole && len(r.Repos) > 0 && len(r.Active) == 1 {
			r.Between = r.Above().Relist(r.Between)
			err = r.write(records)
		}
		if err != nil {
			return err
		}
		return os.RemoveAll(r.asideStore())
	})
	return added, err
}

// AbandonChecks puts back what was set aside for checks whose supervisor has died.
// With theirs, all that has been written since BeginChecks counts as the checks' writes, on which
// no retry may pass. Without, it counts as edits: the run is taken to have left before its checks.
func AbandonChecks(ctx context.Context, path, run string, theirs bool) error {
	return withRecord(ctx, path, func(r *Record) error {
		if err := r.endAside(ctx); err != nil {
			return err
		} else if theirs {
			_, err = gitstate.Measure(ctx, r.checksStore(), nil)
			return err
		} else if err := gitstate.MoveBaseline(r.checksStore(), sidecar(path, baselines)); err != nil {
			return err
		}
		r.Active = slices.DeleteFunc(r.Active, func(other string) bool { return other == run })
		return errors.Join(r.write(records), os.RemoveAll(r.checksStore()))
	})
}

func (r Record) endAside(ctx context.Context) error {
	if _, err := r.putBack(ctx, func(change.File) bool { return true }); err != nil {
		return err
	}
	return os.RemoveAll(r.asideStore())
}

func (r Record) addToPatch(ctx context.Context, store string, ignored change.Set) ([]string, error) {
	wrote, err := change.Load(r.checksStore())
	if err != nil {
		return nil, err
	}
	derived := wrote.Only(belongsInPatch)
	for i := range derived.Changes {
		derived.Changes[i].Derived = true
	}
	for i := range ignored.Changes {
		ignored.Changes[i].After.Perm = 0
	}
	if len(derived.Changes)+len(ignored.Changes) == 0 {
		return nil, nil
	}
	own, err := change.Load(store)
	if err == nil {
		err = saveJoined(ctx, store, own, ignored, derived)
	}
	if err == nil {
		err = wrote.Only(func(c change.File) bool { return !belongsInPatch(c) }).Save(r.checksStore())
	}
	return slices.Concat(ignored.Paths(), derived.Paths()), err
}

// saveJoined stores sets as the work of one run, of which no part was ever applied alone.
func saveJoined(ctx context.Context, store string, sets ...change.Set) error {
	all, err := change.Compose(ctx, sets...)
	if err != nil {
		return err
	}
	for i := range all.Changes {
		all.Changes[i].Earlier = nil
	}
	return all.Save(store)
}

// undoChecks merges what the last checks wrote back out of the space, so it keeps
// what anyone has done since. It returns what they wrote, and says what it could not take back.
// A person may have written while they ran, so the folder keep gets a copy of what goes.
func (r Record) undoChecks(ctx context.Context, keep string) (wrote change.Set, warnings []string, err error) {
	if err := r.endAside(ctx); err != nil || !journal.Exists(r.checksStore()) {
		return wrote, nil, err
	}
	if wrote, err = change.Load(r.checksStore()); errors.Is(err, change.ErrUnmeasured) {
		return wrote, []string{"it may still hold what earlier checks wrote, which no patch does"}, nil
	} else if err != nil {
		return wrote, nil, errors.Join(err, os.RemoveAll(r.checksStore()))
	}
	warnings, err = r.takeBack(ctx, wrote, keep)
	return wrote, warnings, err
}

// TakingBack calls do, and then takes what it wrote back out of the space, with a copy in the folder keep.
// It leaves the files alone beside another run, whose work they may be, and for the zero Record.
func (r Record) TakingBack(ctx context.Context, keep string, alone func() bool, do func() error) error {
	if r.Path == "" || !r.intact() || !alone() {
		return do()
	}
	store := filepath.Join(sidecar(r.Path, baselines), "passing")
	defer os.RemoveAll(store)
	if err := gitstate.SaveBaseline(ctx, r.Path, store, nil, r.Scope()); err != nil {
		return err
	}
	failure := do()
	return errors.Join(failure, withRecord(ctx, r.Path, func(now *Record) error {
		if !slices.Equal(now.Runs, r.Runs) {
			return nil
		}
		wrote, err := gitstate.SaveSince(ctx, store, filepath.Join(store, "since"), nil)
		if err == nil {
			_, err = r.takeBack(ctx, wrote, keep)
		}
		return err
	}))
}

func (r Record) takeBack(ctx context.Context, wrote change.Set, keep string) (warnings []string, err error) {
	p, err := apply.PlanReversal(ctx, r.Path, wrote.Only(func(c change.File) bool { return c.Before.Kept() }))
	if err != nil {
		return nil, err
	}
	copies := change.Set{Changes: p.Writes}.Reversed()
	copies = copies.Only(func(c change.File) bool { return c.After.Exists() && !unsaved.IsByProduct(c.Path) })
	if len(copies.Changes) > 0 {
		first := filepath.Join(keep, firstBelow(string(r.Origin), r.Repos))
		if err := disk.MakePrivate(first); err != nil {
			return nil, err
		}
		if err := apply.WriteFiles(ctx, first, copies.Changes); err != nil {
			return nil, err
		}
		warnings = append(warnings, fmt.Sprintf("what was written to %s during the last checks was taken back; %s has a copy",
			plaintext.Some(copies.Paths()), keep))
	}
	if err := p.Write(ctx); err != nil {
		return nil, err
	}
	left := append(wrote.Only(func(c change.File) bool { return !c.Before.Kept() }).Paths(), git.Report(p.Conflicts)...)
	if len(left) > 0 {
		warnings = append(warnings, fmt.Sprintf("what earlier checks wrote to %s could not be taken back", plaintext.Some(left)))
	}
	return warnings, nil
}
