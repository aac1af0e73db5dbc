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
	dir, err := RealPath(dir)
	if err != nil {
		return Checkout{}, false
	}
	for {
		if c, ok := At(dir); ok {
			return c, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return Checkout{}, false
		}
		dir = parent
	}
}

// At recognises a damaged repository too: taking it for a plain folder
// would measure the wrong repository, or hide the reason for measuring none.
func At(root string) (Checkout, bool) {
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

func CommonDirOf(gitDir string) string {
	if common := ReadSmall(filepath.Join(gitDir, "commondir")); common != "" {
		return Real(gitDir, common)
	}
	return gitDir
}

func RealPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Real makes path absolute from base, and real if it exists.
func Real(base, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return filepath.Clean(path)
}

// ReadSmall returns a small file without its last line ending, or nothing.
func ReadSmall(path string) string {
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
