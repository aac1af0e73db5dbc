// Package git finds checkouts and runs git in them, without hooks and without the caller's GIT_ variables.
package git

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"delegate/journal"
	"delegate/journal/disk"
)

// Checkout is one work tree of a repository. All three are real paths.
type Checkout struct{ Root, GitDir, CommonDir string }

// Locate finds the checkout that holds dir, without starting a process.
func Locate(dir string) (Checkout, bool) {
	dir = disk.RealPath(dir)
	if _, err := os.Stat(dir); err != nil {
		return Checkout{}, false
	}
	for ; ; dir = filepath.Dir(dir) {
		if c, ok := At(dir); ok || dir == filepath.Dir(dir) {
			return c, ok
		}
	}
}

// At returns the checkout whose root this is. It recognises a damaged repository too:
// taking it for a plain folder would measure the wrong repository, or hide the reason for measuring none.
func At(root string) (Checkout, bool) {
	root = filepath.FromSlash(root)
	gitDir := filepath.Join(root, ".git")
	info, err := os.Stat(gitDir)
	switch {
	case err != nil:
		return Checkout{}, false
	case info.IsDir():
		if !journal.Exists(filepath.Join(gitDir, "HEAD")) && !journal.Exists(filepath.Join(gitDir, "objects")) {
			return Checkout{}, false
		}
		gitDir = Real(root, ".git")
	default:
		target, ok := strings.CutPrefix(ReadSmall(Real(root, ".git")), "gitdir: ")
		if !ok {
			return Checkout{}, false
		}
		gitDir = Real(root, target)
	}
	return Checkout{Root: root, GitDir: gitDir, CommonDir: CommonDirOf(gitDir)}, true
}

// CommonDirOf returns the folder that a git folder shares with its repository's other worktrees.
func CommonDirOf(gitDir string) string {
	if common := ReadSmall(filepath.Join(gitDir, "commondir")); common != "" {
		return Real(gitDir, common)
	}
	return gitDir
}

// Real makes path absolute from base, and follows its links.
func Real(base, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return disk.RealPath(path)
}

// IsRooted reports whether git takes a path for absolute, which on Windows it also does without a drive.
func IsRooted(path string) bool {
	return filepath.IsAbs(path) || path != "" && os.IsPathSeparator(path[0])
}

// ReadSmall returns a small file without its last line ending, or nothing.
func ReadSmall(path string) string {
	f, err := OpenRegular(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, 1<<20))
	return strings.TrimRight(string(data), "\r\n")
}

// Inner returns the checkout whose root is exactly path, as a submodule's is once
// it is checked out. It follows no link on the way.
func (c Checkout) Inner(path Name) (Checkout, bool) {
	for folder := range (path + "/").Parents() {
		if info, err := os.Lstat(filepath.Join(c.Root, string(folder))); err != nil || !info.IsDir() {
			return Checkout{}, false
		}
	}
	return At(filepath.Join(c.Root, string(path)))
}

// OpenRegular opens a file for reading, unless it is a link or a special file.
func OpenRegular(path string) (*os.File, error) {
	f, err := disk.OpenPlain(path)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: ErrSpecial}
	}
	return f, nil
}

// ErrSpecial is the error for a FIFO, a socket or a device.
var ErrSpecial = errors.New("it is neither a file nor a link")
