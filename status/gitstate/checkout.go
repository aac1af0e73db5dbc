// Package gitstate measures what changed in a git work tree, and keeps the
// change as a value from which patches are made. It never writes to the
// repository that it measures. contracts/git.md is its specification.
package gitstate

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"delegate/journal/disk"
)

// Checkout is one work tree of a repository. All three are real paths.
type Checkout struct{ Root, GitDir, CommonDir string }

// Locate finds the checkout that holds dir, without starting a process.
func Locate(dir string) (Checkout, bool) {
	dir, err := realPath(dir)
	if err != nil {
		return Checkout{}, false
	}
	for {
		if c, ok := checkoutAt(dir); ok {
			return c, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return Checkout{}, false
		}
		dir = parent
	}
}

// checkoutAt recognises a damaged repository too: taking it for a plain folder
// would measure the wrong repository, or hide the reason for measuring none.
func checkoutAt(root string) (Checkout, bool) {
	gitDir := filepath.Join(root, ".git")
	info, err := os.Stat(gitDir)
	switch {
	case err != nil:
		return Checkout{}, false
	case info.IsDir():
		if !exists(filepath.Join(gitDir, "HEAD")) && !exists(filepath.Join(gitDir, "objects")) {
			return Checkout{}, false
		}
		gitDir = resolve(root, ".git")
	default:
		target, ok := strings.CutPrefix(readSmall(resolve(root, ".git")), "gitdir: ")
		if !ok {
			return Checkout{}, false
		}
		gitDir = resolve(root, target)
	}
	return Checkout{Root: root, GitDir: gitDir, CommonDir: commonDir(gitDir)}, true
}

func commonDir(gitDir string) string {
	if common := readSmall(filepath.Join(gitDir, "commondir")); common != "" {
		return resolve(gitDir, common)
	}
	return gitDir
}

// Tracked reports whether git tracks any file under dir. A repository that git
// cannot read, like a machine without git, tracks none.
func Tracked(ctx context.Context, dir string) (bool, error) {
	c, ok := Locate(dir)
	if !ok {
		return false, nil
	}
	dir, err := realPath(dir)
	if err != nil {
		return false, err
	}
	bounded, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	out, err := c.Git(bounded, "--literal-pathspecs", "ls-files", "-z", "--", dir)
	if errors.Is(err, exec.ErrNotFound) {
		return trackedInProcess(c, dir), nil
	}
	return out != "", ctx.Err()
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// resolve makes path absolute from base, and real if it exists.
func resolve(base, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return filepath.Clean(path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readSmall returns a small file without its last line ending, or nothing.
func readSmall(path string) string {
	f, err := disk.OpenPlain(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(f, 1<<20))
	return strings.TrimRight(string(data), "\r\n")
}
