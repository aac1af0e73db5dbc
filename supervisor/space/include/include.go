// Package include copies into a space the ignored files that its runs need, and points their absolute paths,
// and the runs' environment, at the space. It also finds what still leads back to the checkout.
package include

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
)

const maxWarnings = 20

// Plan is the ignored files that are to be copied into a space.
type Plan struct {
	from    git.Checkout
	space   string
	exclude []string
	// hooks is the user's core.hooksPath, if that is relative.
	hooks   string
	ignored []git.Name
	wanted  []entry
	// all holds the plans of the space's repositories, this one too.
	all []*Plan
	// existed is true for those of ignored that the space had before, and followed for the targets that have been seen to.
	existed, followed map[git.Name]bool
	// Copied names those of ignored from which something was copied, and Exposed those of them that the space does not ignore.
	Copied, Exposed []git.Name

	mu       sync.Mutex // guards the rest
	Warnings []string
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

// Read finds what is to be copied from c, for a run in its folder dir with searchPath as its PATH.
// The absolute folders in exclude are left out. It works in the folder scratch, and writes nothing to the space.
func Read(ctx context.Context, c git.Checkout, space, dir, searchPath, scratch string, exclude []string) (in *Plan, err error) {
	in = &Plan{from: c, space: space, followed: map[git.Name]bool{}}
	for _, folder := range exclude {
		in.exclude = append(in.exclude, disk.RealPath(folder))
	}
	patterns, err := readPatterns(c.Root)
	if err != nil {
		return nil, err
	}
	if in.hooks, err = hooksPath(ctx, c); err != nil {
		return nil, err
	}
	always := alwaysIncluded(c.Root, dir, searchPath)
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
	if in.ignored, err = gitstate.Ignored(ctx, c, exclude); err != nil {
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
	matched, err := match(ctx, c, patterns, all, scratch)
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
func (in *Plan) list(ctx context.Context, names []git.Name) (entries []entry, err error) {
	root := in.from.Root
	for _, top := range in.ignored {
		err := filepath.WalkDir(filepath.Join(root, string(top)), func(path string, d fs.DirEntry, err error) error {
			name := git.NameOf(root, path)
			switch {
			case d == nil:
			case !related(name, names) || d.IsDir() && in.leavesOut(path):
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

func (in *Plan) leavesOut(dir string) bool {
	c, isRoot := git.At(dir)
	listsWorktrees := strings.HasSuffix(filepath.ToSlash(dir), "/.git/worktrees")
	return slices.Contains(in.exclude, dir) || listsWorktrees || isRoot && c.CommonDir == in.from.CommonDir
}

// Digest changes when what is to be copied does. Call it before Copy.
func (in *Plan) Digest() string {
	var all []byte
	for _, e := range in.wanted {
		if info, err := os.Lstat(filepath.Join(in.from.Root, string(e.name))); err == nil && !info.IsDir() {
			all = fmt.Appendln(all, e.name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return git.Sum(all)
}

// warn turns a file that cannot be read into a warning, and passes on other errors.
func (in *Plan) warn(name git.Name, err error) error {
	switch {
	case errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist):
		return nil
	case !errors.Is(err, fs.ErrPermission) && !disk.InUse(err):
		return err
	}
	in.note(fmt.Sprintf("%q could not be read, so the space lacks it", name))
	return nil
}

func (in *Plan) note(warning string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.Warnings) < maxWarnings {
		in.Warnings = append(in.Warnings, warning)
	}
}
