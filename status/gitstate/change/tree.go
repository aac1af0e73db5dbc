package change

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// MaxPatched is the size of the largest file that enters a patch.
const MaxPatched = 64 << 20

// Tree reads a work tree as git sees it: nothing lies beyond a symbolic link.
// It remembers which folders exist, so it serves one pass.
type Tree struct {
	root    string
	folders map[git.Name]bool
	// hidden holds the names that only lead to another name's file, and listings the folders that were read to tell.
	hidden   map[git.Name]bool
	listings map[git.Name]map[git.Name]git.Name
	hasher   Pack
}

// NewTree starts a pass over the tree at root.
func NewTree(root string) *Tree {
	return &Tree{root: root, folders: map[git.Name]bool{}, hidden: map[git.Name]bool{}, listings: map[git.Name]map[git.Name]git.Name{}}
}

// errJunction is no mere absence, since git looks through a junction and would list what lies beyond it.
var errJunction = errors.New("it lies beyond a junction")

// Abs returns the absolute path of n.
func (t *Tree) Abs(n git.Name) string { return n.From(t.root) }

// Lstat returns nil when nothing is at the path.
func (t *Tree) Lstat(n git.Name) (fs.FileInfo, error) {
	if t.hidden[n] || n.Unfit() != "" {
		return nil, nil
	}
	for parent := range n.Parents() {
		isFolder, known := t.folders[parent]
		if !known {
			info, err := lstat(t.Abs(parent))
			if err != nil {
				return nil, err
			}
			if info != nil && info.Mode()&fs.ModeSymlink == 0 && disk.IsLink(info.Mode()) {
				return nil, errJunction
			}
			isFolder = info != nil && info.IsDir()
			t.folders[parent] = isFolder
		}
		if !isFolder {
			return nil, nil
		}
	}
	return lstat(t.Abs(n))
}

func lstat(path string) (fs.FileInfo, error) {
	info, err := disk.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return info, err
}

// Read hashes what is at the path now. A folder counts as nothing.
func (t *Tree) Read(ctx context.Context, n git.Name) (Version, error) {
	info, err := t.Lstat(n)
	if err != nil {
		return Version{}, err
	}
	v, err := t.ReadInto(ctx, n, info, &t.hasher, false)
	if err == nil && v.Mode == Symlink {
		target, err := os.Readlink(t.Abs(n))
		return Content(Symlink, []byte(filepath.ToSlash(target))), err
	}
	if v.Exists() {
		v.Perm = info.Mode().Perm()
	}
	return v, err
}

// ReadInto hashes the file that info describes and, if keep, stores it in pack.
func (t *Tree) ReadInto(ctx context.Context, n git.Name, info fs.FileInfo, pack *Pack, keep bool) (Version, error) {
	mode := ModeOf(info)
	switch {
	case mode == 0:
		return Version{}, nil
	case mode == Symlink:
		target, err := os.Readlink(t.Abs(n))
		if err != nil {
			return Version{Mode: mode}, err
		}
		return pack.Add(ctx, mode, strings.NewReader(filepath.ToSlash(target)), keep)
	case !info.Mode().IsRegular():
		return Version{Mode: mode}, git.ErrSpecial
	}
	f, err := disk.OpenPlain(t.Abs(n))
	if err != nil {
		return Version{Mode: mode}, err
	}
	defer f.Close()
	// The limit ends the reading of a file that keeps growing, and ReadAt fails on a FIFO.
	v, err := pack.Add(ctx, mode, io.NewSectionReader(f, 0, info.Size()), keep)
	if v.At == 0 {
		v.From = git.Name(t.Abs(n))
	}
	return v, err
}

// ModeOf returns the git mode of a file. That of a folder, or of nil, is zero.
func ModeOf(info fs.FileInfo) Mode {
	switch {
	case info == nil || info.IsDir():
		return 0
	case info.Mode()&fs.ModeSymlink != 0:
		return Symlink
	case info.Mode()&0o100 != 0:
		return Executable
	}
	return Regular
}
