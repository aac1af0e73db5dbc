package fetched

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/wire"
)

// checkPatches compares the patch with the result, since the merge gate goes by the result's paths.
func (r checker) checkPatches(in journal.Folder, result *contracts.Result) error {
	own, err := r.rewrite(in, journal.GitDir)
	if errors.Is(err, fs.ErrNotExist) && len(result.DirtyPathsChanged)+len(result.BroughtAlong) == 0 {
		err = nil
	}
	if err != nil {
		return fmt.Errorf("its patch is not valid: %w", err)
	}
	listed := slices.Sorted(slices.Values(slices.Concat(result.DirtyPathsChanged, result.BroughtAlong)))
	for _, path := range own.Paths() {
		if _, found := slices.BinarySearch(listed, path); !found {
			return fmt.Errorf("its patch changes %q, which its result does not list", path)
		}
	}
	all, err := r.rewrite(in, wire.CumulativeDir)
	if errors.Is(err, fs.ErrNotExist) {
		all = own
	} else if err != nil {
		return fmt.Errorf("its cumulative patch is not valid: %w", err)
	}
	// Whatever the host says, work that changes a :ro repository is not accepted.
	sent := &contracts.Meta{Space: &contracts.Space{Repos: r.Meta.Beside}}
	if len(result.ReadOnlyChanged) == 0 {
		result.ReadOnlyChanged = append(result.ReadOnlyChanged, status.InReadOnly(sent, all.Paths())...)
	}
	return nil
}

// rewrite stores a change set anew, which checks each content against its sum.
// What it keeps names no file outside the run's folder.
func (r checker) rewrite(in journal.Folder, store string) (set change.Set, err error) {
	room := disk.Size(change.StoreFile(in.Path(store)))
	if !in.Has(store) {
		return set, fs.ErrNotExist
	}
	if set, err = change.Load(in.Path(store)); err != nil {
		return set, err
	}
	for prefix := range set.Repos {
		if !slices.ContainsFunc(r.Meta.Beside, func(repo contracts.Repo) bool { return git.Name(repo.Prefix) == prefix }) {
			return set, errors.New("it names a repository that was not sent")
		}
	}
	for i := range set.Changes {
		c := &set.Changes[i]
		versions := []*change.Version{&c.Before, &c.After}
		for j := range c.Earlier {
			versions = append(versions, &c.Earlier[j])
		}
		for _, v := range versions {
			v.From, v.Perm = "", 0
			if name, ok := wire.LargeFile(v.Sum); !v.Kept() && ok && in.Has(name) {
				v.From = git.Name(r.Path(name))
			} else if v.Kept() && v.Exists() {
				room -= v.Size
			}
			if room < 0 {
				return set, errors.New("it lists more content than it holds")
			}
		}
	}
	if err := set.CheckPaths(); err != nil {
		return set, err
	}
	return set, set.Save(in.Path(store))
}
