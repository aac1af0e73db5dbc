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

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"delegate/status/gitstate"
	"delegate/supervisor/proc"
)

const (
	includeFile    = ".worktreeinclude"
	maxIncludeFile = 1 << 20
	maxWarnings    = 20
)

// inclusion brings ignored files along into a space.
type inclusion struct {
	root    string
	exclude []string
	ignored []gitstate.Name
	matcher gitignore.Matcher
	copied  []gitstate.Name

	mu       sync.Mutex // guards warnings
	warnings []string
}

// readInclusion returns nil when the checkout asks for nothing.
func readInclusion(ctx context.Context, c gitstate.Checkout, exclude []string) (*inclusion, error) {
	path := filepath.Join(c.Root, includeFile)
	if info, err := os.Stat(path); err != nil {
		return nil, nil
	} else if !info.Mode().IsRegular() || info.Size() > maxIncludeFile {
		return nil, fmt.Errorf("%q must be a text file of at most 1 MiB", path)
	}
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return nil, err
	}
	var patterns []gitignore.Pattern
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, nil))
		}
	}
	in := &inclusion{root: c.Root, matcher: gitignore.NewMatcher(patterns)}
	for _, folder := range exclude {
		in.exclude = append(in.exclude, realPath(folder))
	}
	in.ignored, err = c.Ignored(ctx, exclude)
	return in, err
}

// copyInto never replaces what the space holds, and never writes through a link in it.
func (in *inclusion) copyInto(ctx context.Context, space string) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	folders := map[gitstate.Name]bool{}
	var walkErr error
	for _, top := range in.ignored {
		brought := false
		walkErr = filepath.WalkDir(filepath.Join(in.root, string(top)), func(from string, entry fs.DirEntry, err error) error {
			name, matches := from[len(in.root)+1:], false
			if entry != nil {
				matches = in.matcher.Match(strings.Split(name, "/"), entry.IsDir())
			}
			switch {
			case err != nil && matches:
				return in.warn(name, err)
			case err != nil:
				return nil
			case entry.IsDir() && slices.Contains(in.exclude, from):
				return fs.SkipDir
			case !matches:
				return groupCtx.Err()
			}
			parents := gitstate.Name(name)
			if entry.IsDir() {
				parents += "/"
			}
			if ok, err := makeParents(space, parents, folders); !ok {
				return err
			}
			if brought = true; !entry.IsDir() {
				group.Go(func() error { return in.warn(name, copyEntry(from, filepath.Join(space, name), entry)) })
			}
			return groupCtx.Err()
		})
		if walkErr != nil {
			break
		}
		if brought {
			in.copied = append(in.copied, top)
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return walkErr
}

// exposed returns what was copied into the space and is not ignored there. Only
// what was absent before counts: any other folder holds the project's own files.
func exposed(ctx context.Context, space string, copied, absent []gitstate.Name) ([]gitstate.Name, error) {
	c, _ := gitstate.Locate(space)
	ignored, err := c.Ignored(ctx, nil)
	return slices.DeleteFunc(slices.Clone(copied), func(n gitstate.Name) bool {
		return !slices.Contains(absent, n) || slices.ContainsFunc(ignored, n.Under)
	}), err
}

// makeParents reports false when something other than a folder is in the way.
func makeParents(root string, n gitstate.Name, folders map[gitstate.Name]bool) (bool, error) {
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

func copyEntry(from, to string, entry fs.DirEntry) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case !info.Mode().IsRegular():
		return nil
	}
	if err := proc.CloneFile(from, to, info.Mode().Perm()); err != nil {
		return err
	}
	// Build tools compare the times of what they cached.
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// warn turns a file that cannot be read into a warning, and passes on other errors.
func (in *inclusion) warn(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist):
		return nil
	case !errors.Is(err, fs.ErrPermission):
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.warnings) < maxWarnings {
		in.warnings = append(in.warnings, fmt.Sprintf("%q could not be read, so the space lacks it", name))
	}
	return nil
}
