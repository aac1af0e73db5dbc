package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
	"delegate/supervisor/space/include"
	"delegate/supervisor/space/worktree"
)

// A space is made from a checkout. The mirror will do for a lone repository. A space that needs more gets checkouts
// of its own, which stand for the user's: worktrees of the mirrors that lie to each other as those do, with no tracked
// files but with the submodules, the workspace files and the ignored files. They go after their space.

const (
	checkoutsDir    = ".checkouts"
	checkoutsFormat = "delegate-task.checkouts.v1"
)

// checkouts is the record of one space's. It is written before them, and removed after them.
type checkouts struct {
	Format string `json:"format"`
	// Roots has the first repository's first, and Repositories their mirrors' git folders.
	Roots        []string         `json:"roots"`
	Repositories []string         `json:"repositories"`
	Repos        []contracts.Repo `json:"repos,omitempty"`
	// Mirrors names all that they read from, also for their submodules.
	Mirrors []string `json:"mirrors,omitempty"`
	// Space is the space's path, once they are whole, and Runs has the folders of the runs that may yet make it.
	Space string   `json:"space,omitempty"`
	Runs  []string `json:"runs,omitempty"`

	dir string
}

// Order is a run that is about to start in a space.
type Order struct {
	Tree      *contracts.RemoteTree
	Run       journal.Folder
	SpaceName string
	// Extras is the archive of files that git does not have. It need not exist.
	Extras string
}

// WithCheckout calls start with the root of the checkout from which the run's space is to be made.
func WithCheckout(ctx context.Context, o Order, start func(root string) error) error {
	first, err := open(ctx, o.Tree)
	if err != nil {
		return err
	}
	plain := func() error {
		if err := setHead(ctx, first, o.Tree); err != nil {
			return fmt.Errorf("the starting tree cannot be set up in %s: %w", first.Root, err)
		}
		return start(first.Root)
	}
	all := filepath.Join(filepath.Dir(first.Root), checkoutsDir)
	needed := len(o.Tree.Beside)+len(o.Tree.Submodules) > 0 || o.Tree.Ignored
	if !needed && !journal.Exists(all) {
		return plain()
	} else if err := disk.MakePrivate(all); err != nil {
		return err
	}
	return journal.WithLock(ctx, filepath.Join(all, ".lock"), func() error {
		_ = tidy(ctx, all) // What cannot be removed does not stop this run.
		id, _ := journal.ParseID(o.Run.ID())
		wanted := space.Request{Name: o.SpaceName, ID: id.Suffix, Repos: wire.Repos(o.Tree)}
		name := cmp.Or(o.SpaceName, id.Suffix)
		own, err := readCheckouts(filepath.Join(all, git.Sum(o.Tree.Mirror + "/" + name)[:16]))
		switch joins := err == nil && own.Space != ""; {
		case joins && !space.SameRepos(own.Repos, wanted.Repos), !joins && len(wanted.Repos) > 0 && hasSpace(first, o.SpaceName):
			return contracts.Refusef("the space %q exists, with other repositories; give --repo as it was given then, "+
				"or choose another name", name)
		case joins:
			err = own.moveHeads(ctx, o.Tree)
		case !needed || hasSpace(first, o.SpaceName):
			return plain()
		default:
			err = own.make(ctx, o, wanted)
		}
		if err == nil {
			own.Runs = append(own.Runs, string(o.Run))
			err = own.write()
		}
		if err == nil {
			err = start(own.Roots[0])
		}
		if err != nil {
			_ = tidy(ctx, all)
		}
		return err
	})
}

// hasSpace reports whether a space of this name was made from the mirror itself.
func hasSpace(mirror git.Checkout, name string) bool {
	path, err := space.PathOf(mirror, name)
	return name != "" && err == nil && journal.Exists(path)
}

func readCheckouts(dir string) (*checkouts, error) {
	own, err := journal.ReadJSON[checkouts](dir + ".json")
	if err == nil && (own.Format != checkoutsFormat || len(own.Roots) == 0 || len(own.Roots) != len(own.Repositories)) {
		err = fmt.Errorf("%s.json is damaged, or was written by a newer delegate", dir)
	}
	own.dir = dir
	return &own, err
}

func (own *checkouts) write() error { return journal.WriteJSON(own.dir+".json", own) }

// repositories lists a tree's, without their submodules, in the order of Roots.
func repositories(tree *contracts.RemoteTree) []contracts.RemoteTree {
	return append([]contracts.RemoteTree{*tree}, tree.Beside...)
}

func (own *checkouts) make(ctx context.Context, o Order, wanted space.Request) error {
	*own = checkouts{Format: checkoutsFormat, Repos: wanted.Repos, dir: own.dir}
	first, trees := filepath.Join(own.dir, o.Tree.Path), repositories(o.Tree)
	var mirrors []git.Checkout
	for i, t := range trees {
		inside := func(name string) bool {
			return strings.HasPrefix(git.Name(name).From(first), own.dir+string(os.PathSeparator))
		}
		if !inside(t.Repo.Prefix) || !inside(t.Repo.Link) || i > 0 && !git.Name(t.Repo.Prefix).IsPrefix() {
			return errNoTree
		}
		mirror, err := open(ctx, &t)
		if err != nil {
			return err
		}
		mirrors = append(mirrors, mirror)
		own.Roots, own.Repositories = append(own.Roots, t.Repo.From(first)), append(own.Repositories, mirror.CommonDir)
	}
	_ = wire.Walk(o.Tree, func(t *contracts.RemoteTree, _ git.Name, _ func(string) string) error {
		own.Mirrors = append(own.Mirrors, t.Mirror)
		return nil
	})
	err := own.write()
	for i, t := range trees {
		if err == nil {
			err = own.add(ctx, i, mirrors[i], &t)
		}
	}
	if err == nil {
		err = unpack(o.Extras, own.dir, include.Roots(own.Roots))
	}
	if err != nil {
		return fmt.Errorf("the starting tree cannot be set up in %s: %w", own.dir, err)
	}
	wanted.Dir = first
	planned, _, err := space.Plan(ctx, wanted)
	if err == nil {
		own.Space = planned.Path
	}
	return err
}

func (own *checkouts) add(ctx context.Context, i int, mirror git.Checkout, t *contracts.RemoteTree) error {
	err := space.WithRepository(ctx, mirror.CommonDir, func() error {
		return worktree.Worktree{Path: own.Roots[i], Base: tipRefs + t.Commit}.Add(ctx, mirror)
	})
	if err != nil {
		return err
	}
	c, _ := git.At(own.Roots[i])
	return addSubmodules(ctx, c, t)
}

// moveHeads tells a space that is joined how far the user has got, as a checkout's HEAD does.
func (own *checkouts) moveHeads(ctx context.Context, tree *contracts.RemoteTree) error {
	for i, t := range repositories(tree) {
		mirror, err := open(ctx, &t)
		if err == nil && mirror.CommonDir == own.Repositories[i] {
			err = setHead(ctx, git.Checkout{Root: own.Roots[i]}, &t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addSubmodules makes each a repository that borrows all it has, and so can be cloned while its store is written to.
func addSubmodules(ctx context.Context, parent git.Checkout, tree *contracts.RemoteTree) error {
	for i, t := range tree.Submodules {
		store, err := openStore(ctx, &t)
		if err != nil {
			return err
		} else if !git.Name(t.Path).Safe() {
			return errNoTree
		}
		gitDir := filepath.Join(parent.GitDir, "modules", fmt.Sprint(i))
		c := git.Checkout{Root: filepath.Join(parent.Root, t.Path), GitDir: gitDir, CommonDir: gitDir}
		if err := errors.Join(os.MkdirAll(c.Root, 0o777), os.MkdirAll(filepath.Dir(gitDir), 0o777)); err != nil {
			return err
		}
		for _, step := range []func() error{
			func() error { return initialize(ctx, c.Root, &t, "--separate-git-dir="+gitDir) },
			func() error { return borrow(ctx, c, store, &t) },
			func() error { return setHead(ctx, c, &t) },
			// A clone of a shallow repository does not inherit what that borrows.
			func() error {
				if !t.LFS {
					return nil
				}
				return disk.Link(filepath.Join(store.GitDir, "lfs"), filepath.Join(gitDir, "lfs"), true)
			},
			func() error { return useLFS(ctx, c, &t) },
			func() error { return os.WriteFile(filepath.Join(parent.Root, ".gitmodules"), nil, 0o666) },
			func() error {
				return git.In(parent.Root).Steps(ctx, []string{"update-index", "--add", "--cacheinfo", "160000," + t.Commit + "," + t.Path})
			},
			func() error { return addSubmodules(ctx, c, &t) },
		} {
			if err := step(); err != nil {
				return fmt.Errorf("the submodule %s: %w", git.Quoted(git.Name(t.Path)), err)
			}
		}
	}
	return nil
}

// Tidy removes the checkouts whose spaces have gone, and with them the ignored files that were sent.
func Tidy(ctx context.Context) error {
	mirrors, err := folder()
	all := filepath.Join(mirrors, checkoutsDir)
	if err != nil || !journal.Exists(all) {
		return err
	}
	return journal.WithLock(ctx, filepath.Join(all, ".lock"), func() error { return tidy(ctx, all) })
}

func tidy(ctx context.Context, all string) error {
	entries, err := os.ReadDir(all)
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok {
			continue
		}
		if own, unreadable := readCheckouts(filepath.Join(all, name)); unreadable == nil && !own.inUse() {
			err = errors.Join(err, own.remove(ctx))
		}
	}
	return err
}

// inUse looks at the runs first, since one that has finished makes no space.
func (own *checkouts) inUse() bool {
	unfinished := func(folder string) bool { return journal.Exists(folder) && !run.Finished(journal.Folder(folder)) }
	return slices.ContainsFunc(own.Runs, unfinished) || own.Space != "" && journal.Exists(own.Space)
}

func (own *checkouts) remove(ctx context.Context) error {
	// What a kill leaves of them must not be joined.
	own.Space = ""
	if err := own.write(); err != nil {
		return err
	}
	err := journal.RemoveTree(own.dir)
	for i, root := range own.Roots {
		err = errors.Join(err, space.WithRepository(ctx, own.Repositories[i], func() error {
			_, err := worktree.Worktree{Path: git.Real("", root), Repository: own.Repositories[i]}.Forget(ctx)
			return err
		}))
	}
	if err != nil {
		return err
	}
	return disk.Remove(own.dir + ".json")
}
