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
	return f.eachStart(ctx, func(store, _ string, prefix git.Name, m change.Manifest) error {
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
}

// Start returns the store of the flow's starting tree. Untracked files that ThinStart gave up are first
// taken from the checkout again, as they are now. It needs the flow's lock.
func (f Store) Start(ctx context.Context) (string, error) {
	if !f.Has(thinFile) {
		return f.Path(StartDir), nil
	}
	err := f.eachStart(ctx, func(store, root string, _ git.Name, m change.Manifest) (err error) {
		tree := change.NewTree(root)
		for i, c := range m.Changes {
			if c.After.Kept() || c.After.Sum == "" {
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
	}
	return f.Path(StartDir), disk.Remove(f.Path(thinFile))
}

// startVisitor gets the starting tree of the checkout at root, whose paths results show under prefix.
type startVisitor func(store, root string, prefix git.Name, m change.Manifest) error

// eachStart visits that of each repository, and of each of their submodules.
func (f Store) eachStart(ctx context.Context, visit startVisitor) error {
	for _, repo := range f.State.Meta.AllRepos() {
		prefix := git.Name(repo.Prefix)
		if err := visitStart(ctx, gitstate.RepoStore(f.Path(StartDir), prefix), repo.From(f.State.Meta.Checkout), prefix, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitStart(ctx context.Context, store, root string, prefix git.Name, visit startVisitor) error {
	m, err := change.LoadManifest(store)
	if errors.Is(err, change.ErrUnmeasured) {
		return nil
	} else if err != nil {
		return err
	}
	c, there := git.At(root)
	if !there {
		return nil
	}
	if err := visit(store, root, prefix, m); err != nil {
		return err
	}
	submodules, err := gitstate.Submodules(ctx, c)
	for path := range submodules {
		err = errors.Join(err, visitStart(ctx, gitstate.SubmoduleStore(store, path), path.From(root), path.At(prefix), visit))
	}
	return err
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
