package space

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
)

const (
	maxWarnings = 20
	hugeFile    = 16 << 20
)

// inclusion brings ignored files along into a space.
type inclusion struct {
	from    git.Checkout
	space   string
	exclude []string
	// hooks is the user's core.hooksPath, if that is relative.
	hooks   string
	ignored []git.Name
	wanted  []entry
	// copied names those of ignored from which something was brought.
	copied []git.Name

	mu       sync.Mutex // guards the rest
	warnings []string
	// targets are what the copies point at in the checkout.
	targets []git.Name
}

// entry is a file, link or folder at or below top, which git ignores.
type entry struct {
	name, top git.Name
	mode      fs.FileMode
	// unreadable is why a folder could not be listed.
	unreadable error
}

// path ends a folder's name with a slash.
func (e entry) path() git.Name {
	if e.mode.IsDir() {
		return e.name + "/"
	}
	return e.name
}

// readInclusion finds what is to come along, and writes nothing to the space.
func readInclusion(ctx context.Context, c git.Checkout, o MakeOptions) (in *inclusion, err error) {
	in = &inclusion{from: c, space: o.Path}
	for _, folder := range o.Exclude {
		in.exclude = append(in.exclude, disk.RealPath(folder))
	}
	patterns, err := readPatterns(c.Root)
	if err != nil {
		return nil, err
	}
	if in.hooks, err = hooksPath(ctx, c); err != nil {
		return nil, err
	}
	always := unasked(c.Root, filepath.Join(disk.RealPath(o.Dir), o.Below), o.SearchPath)
	if git.Name(in.hooks).Safe() {
		always = append(always, git.Name(in.hooks))
	}
	// A folder may hide its files by rules that hide themselves too.
	for _, name := range always {
		for parent := range name.Parents() {
			always = append(always, parent+"/.gitignore")
		}
	}
	if len(patterns)+len(always) == 0 {
		return in, nil
	}
	if in.ignored, err = gitstate.Ignored(ctx, c, o.Exclude); err != nil {
		return nil, err
	}
	if len(patterns) == 0 {
		in.wanted, err = in.list(ctx, always)
		return in, err
	}
	all, err := in.list(ctx, []git.Name{""})
	if err != nil {
		return nil, err
	}
	matched, err := match(ctx, c, patterns, all, filepath.Join(beside(o.Path, baselines), "match"))
	in.wanted = slices.DeleteFunc(all, func(e entry) bool { return !matched[e.path()] && !related(e.name, always) })
	return in, err
}

// related reports whether n lies under one of the names, or on the way to one.
func related(n git.Name, names []git.Name) bool {
	return slices.ContainsFunc(names, func(other git.Name) bool { return n.Under(other) || other.Under(n) })
}

// list returns the ignored entries that are related to the names. It leaves out the
// repository's other worktrees, which hold other work, and a nested repository's
// list of its worktrees, through which git would act on the real ones.
func (in *inclusion) list(ctx context.Context, names []git.Name) (entries []entry, err error) {
	root := in.from.Root
	for _, top := range in.ignored {
		err := filepath.WalkDir(filepath.Join(root, string(top)), func(path string, d fs.DirEntry, err error) error {
			name := git.Name(path[len(root)+1:])
			switch {
			case d == nil:
			case !related(name, names) || d.IsDir() && (slices.Contains(in.exclude, path) || strings.HasSuffix(path, "/.git/worktrees") || in.isWorktree(path)):
				if d.IsDir() {
					return fs.SkipDir
				}
			default:
				entries = append(entries, entry{name: name, top: top, mode: d.Type(), unreadable: err})
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (in *inclusion) isWorktree(dir string) bool {
	if !journal.Exists(filepath.Join(dir, ".git")) {
		return false
	}
	c, _ := git.Locate(dir)
	return c.Root == dir && c.CommonDir == in.from.CommonDir
}

// bring copies what is wanted, and then the ignored files that those copies point at.
func (in *inclusion) bring(ctx context.Context) (err error) {
	followed := map[git.Name]bool{}
	for entries := in.wanted; len(entries) > 0 && err == nil; {
		if err := in.copy(ctx, entries); err != nil {
			return err
		}
		var missing []git.Name
		for _, target := range in.targets {
			// A program needs the rest of its installation.
			prefix, _, _ := strings.Cut(string(target), "/bin/")
			if !followed[target] && !journal.Exists(filepath.Join(in.space, string(target))) {
				missing = append(missing, git.Name(prefix))
			}
			followed[target] = true
		}
		entries, err = in.list(ctx, missing)
	}
	slices.Sort(in.copied)
	in.copied = slices.Compact(in.copied)
	return err
}

// copy never replaces what the space holds, and never writes through a link in it.
func (in *inclusion) copy(ctx context.Context, entries []entry) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + 2*runtime.GOMAXPROCS(0))
	group.Go(func() error {
		folders := map[git.Name]bool{}
		for _, e := range entries {
			if err := errors.Join(ctx.Err(), in.warn(e.name, e.unreadable)); err != nil {
				return err
			}
			if ok, err := makeParents(in.space, e.path(), folders); err != nil {
				return err
			} else if !ok {
				continue
			}
			if len(in.copied) == 0 || in.copied[len(in.copied)-1] != e.top {
				in.copied = append(in.copied, e.top)
			}
			if !e.mode.IsDir() {
				group.Go(func() error { return in.warn(e.name, in.copyEntry(ctx, e)) })
			}
		}
		return nil
	})
	return group.Wait()
}

func (in *inclusion) copyEntry(ctx context.Context, e entry) error {
	from, to := filepath.Join(in.from.Root, string(e.name)), filepath.Join(in.space, string(e.name))
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.Name() == ".git":
		return in.detachRepository(ctx, e)
	case info.Mode()&fs.ModeSymlink != 0:
		return in.copyLink(e.name)
	case !info.Mode().IsRegular():
		return nil
	case namesPaths(e.name) && info.Size() <= maxRelocated:
		err = in.copyRelocated(e.name, info.Mode().Perm())
	case info.Size() < hugeFile:
		err = disk.CloneFile(from, to, info.Mode().Perm())
	default:
		// The kernel cannot be called off a huge file. It then fills one that has been removed.
		done := make(chan error, 1)
		go func() { done <- disk.CloneFile(from, to, info.Mode().Perm()) }()
		select {
		case err = <-done:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return err
	}
	// Build tools compare the times of what they cached.
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// detachRepository gives a folder whose .git points elsewhere a repository of its own.
func (in *inclusion) detachRepository(ctx context.Context, e entry) error {
	dir := filepath.Dir(string(e.name))
	source, ok := in.from.Inner(git.Name(dir))
	c := git.Checkout{Root: filepath.Join(in.space, dir)}
	if !ok || journal.Exists(filepath.Join(c.Root, ".git")) {
		return nil
	}
	for _, args := range [][]string{
		{"-c", "clone.defaultRemoteName=origin", "clone", "--quiet", "--mirror", "--", source.CommonDir, ".git"},
		{"--git-dir=.git", "config", "core.bare", "false"},
		{"--git-dir=.git", "config", "--remove-section", "remote.origin"},
	} {
		if _, err := c.Git(ctx, args...); err != nil {
			in.note(fmt.Sprintf("%q came without its repository (%v)", dir, err))
			return errors.Join(ctx.Err(), journal.RemoveTree(filepath.Join(c.Root, ".git")))
		}
	}
	// With its HEAD and index it shows the same changes.
	shared, _ := fs.Glob(os.DirFS(source.GitDir), "sharedindex.*")
	for _, name := range append(shared, "HEAD", "index") {
		to := filepath.Join(c.Root, ".git", name)
		os.Remove(to)
		if err := disk.CloneFile(filepath.Join(source.GitDir, name), to, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// exposed returns what was copied into the space and is not ignored there. Only
// what was absent before counts: any other folder holds the project's own files.
func exposed(ctx context.Context, space string, copied, absent []git.Name) ([]git.Name, error) {
	c, _ := git.Locate(space)
	ignored, err := gitstate.Ignored(ctx, c, nil)
	return slices.DeleteFunc(slices.Clone(copied), func(n git.Name) bool {
		return !slices.Contains(absent, n) || slices.ContainsFunc(ignored, n.Under)
	}), err
}

// makeParents reports false when something other than a folder is in the way.
func makeParents(root string, n git.Name, folders map[git.Name]bool) (bool, error) {
	for parent := range n.Parents() {
		if _, known := folders[parent]; !known {
			path := filepath.Join(root, string(parent))
			if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
				return false, err
			}
			info, err := os.Lstat(path)
			folders[parent] = err == nil && info.IsDir()
		}
		if !folders[parent] {
			return false, nil
		}
	}
	return true, nil
}

// warn turns a file that cannot be read into a warning, and passes on other errors.
func (in *inclusion) warn(name git.Name, err error) error {
	switch {
	case errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist):
		return nil
	case !errors.Is(err, fs.ErrPermission):
		return err
	}
	in.note(fmt.Sprintf("%q could not be read, so the space lacks it", name))
	return nil
}

func (in *inclusion) note(warning string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.warnings) < maxWarnings {
		in.warnings = append(in.warnings, warning)
	}
}
