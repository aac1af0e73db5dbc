package patches

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// thinFile is there while the starting tree may lack the content of some untracked files.
const thinFile = StartDir + "/thin"

// worthThinning is the size below which untracked files are kept, so that work which goes on sees them just as they were.
const worthThinning = 1 << 20

// ThinStart gives up the flow's copy of the untracked files that no task has changed. It is for a flow
// whose work has all been taken, and needs its lock.
func (f Store) ThinStart(ctx context.Context) error {
	changed := map[string]bool{}
	for _, a := range f.State.Attempts {
		r := contracts.Value(a.Result)
		for _, path := range slices.Concat(r.Paths, r.Brought) {
			changed[path] = true
		}
	}
	_, err := f.eachStart(ctx, func(store, _ string, prefix git.Name, m change.Manifest) error {
		var size int64
		for i, c := range m.Changes {
			if !c.Before.Exists() && c.After.Mode.IsFile() && c.After.Kept() && !changed[c.Path.At(prefix).Reported()] {
				m.Changes[i].After.At, size = 0, size+c.After.Size
			}
		}
		if size < worthThinning {
			return nil
		}
		if err := journal.WriteDurably(f.Path(thinFile), nil); err != nil {
			return err
		}
		return rewrite(store, m, change.Version.Kept)
	})
	return err
}

// Start returns the store of the flow's starting tree. Untracked files that ThinStart gave up are first
// taken from the checkout again, as they are now. It needs the flow's lock.
func (f Store) Start(ctx context.Context) (string, error) {
	if !f.Has(thinFile) {
		return f.Path(StartDir), nil
	}
	missed, err := f.eachStart(ctx, func(store, root string, _ git.Name, m change.Manifest) (err error) {
		if !slices.ContainsFunc(m.Changes, givenUp) {
			return nil
		}
		tree := change.NewTree(root)
		for i, c := range m.Changes {
			if !givenUp(c) {
				continue
			}
			if m.Changes[i].After, err = tree.Read(ctx, c.Path); err != nil {
				return fmt.Errorf("%s: %w", git.Quoted(c.Path), err)
			}
		}
		m.Changes = slices.DeleteFunc(m.Changes, func(c change.File) bool { return !c.Before.Exists() && !c.After.Exists() })
		return rewrite(store, m, func(v change.Version) bool { return v.Kept() || v.Sum != "" && v.From != "" })
	})
	if err != nil {
		return "", fmt.Errorf("copying your untracked files again: %w", err)
	} else if missed {
		return f.Path(StartDir), nil // Its files are copied once it is back.
	}
	return f.Path(StartDir), disk.Remove(f.Path(thinFile))
}

func givenUp(c change.File) bool { return !c.After.Kept() && c.After.Sum != "" }

// startVisitor gets the starting tree of the checkout at root, whose paths results show under prefix.
type startVisitor func(store, root string, prefix git.Name, m change.Manifest) error

// eachStart visits that of each repository, and of each of their submodules. It reports whether any of them is not there now.
func (f Store) eachStart(ctx context.Context, visit startVisitor) (missed bool, _ error) {
	var descend func(store, root string, prefix git.Name) error
	descend = func(store, root string, prefix git.Name) error {
		m, err := change.LoadManifest(store)
		if errors.Is(err, change.ErrUnmeasured) {
			return nil
		} else if err != nil {
			return err
		}
		c, there := git.At(root)
		if !there {
			missed = true
			return nil
		}
		if err := visit(store, root, prefix, m); err != nil {
			return err
		}
		submodules, err := gitstate.Submodules(ctx, c)
		for path := range submodules {
			err = errors.Join(err, descend(gitstate.SubmoduleStore(store, path), path.From(root), path.At(prefix)))
		}
		return err
	}
	for _, repo := range f.State.Meta.AllRepos() {
		prefix := git.Name(repo.Prefix)
		if err := descend(gitstate.RepoStore(f.Path(StartDir), prefix), repo.From(f.State.Meta.Checkout), prefix); err != nil {
			return false, err
		}
	}
	return missed, nil
}

// rewrite replaces a store with one that has the manifest m, and the content that take wants.
func rewrite(store string, m change.Manifest, take func(change.Version) bool) error {
	pack, err := change.NewPack(change.StoreFile(store))
	if err != nil {
		return err
	}
	defer pack.Discard()
	for i := range m.Changes {
		for _, v := range []*change.Version{&m.Changes[i].Before, &m.Changes[i].After} {
			if !take(*v) {
				continue
			}
			if *v, err = pack.Adopt(*v); err != nil {
				return err
			}
		}
	}
	return pack.Finish(m)
}
