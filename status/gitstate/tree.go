package gitstate

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"delegate/journal/disk"
)

// MaxPatched is the size of the largest file that enters a patch.
const MaxPatched = 64 << 20

var errSpecial = errors.New("it is neither a file nor a link")

// Tree reads a work tree as git sees it: nothing lies beyond a symbolic link.
// It remembers which folders exist, so it serves one pass.
type Tree struct {
	root    string
	folders map[Name]bool
	hasher  packWriter
}

// NewTree starts a pass over the tree at root.
func NewTree(root string) *Tree { return &Tree{root: root, folders: map[Name]bool{}} }

func (t *Tree) path(n Name) string { return t.root + "/" + string(n) }

// Lstat returns nil when nothing is at the path.
func (t *Tree) Lstat(n Name) (fs.FileInfo, error) {
	for parent := range n.Parents() {
		isFolder, known := t.folders[parent]
		if !known {
			info, err := lstat(t.path(parent))
			if err != nil {
				return nil, err
			}
			isFolder = info != nil && info.IsDir()
			t.folders[parent] = isFolder
		}
		if !isFolder {
			return nil, nil
		}
	}
	return lstat(t.path(n))
}

func lstat(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return info, err
}

// Read hashes what is at the path now. A folder counts as nothing.
func (t *Tree) Read(ctx context.Context, n Name) (Version, error) {
	info, err := t.Lstat(n)
	if err != nil {
		return Version{}, err
	}
	v, err := t.read(ctx, n, info, &t.hasher, false)
	if err == nil && v.Mode == Symlink {
		target, err := os.Readlink(t.path(n))
		return Content(Symlink, []byte(target)), err
	}
	if v.Exists() {
		v.Perm = info.Mode().Perm()
	}
	return v, err
}

func (t *Tree) read(ctx context.Context, n Name, info fs.FileInfo, pack *packWriter, keep bool) (Version, error) {
	mode := modeOf(info)
	switch {
	case mode == 0:
		return Version{}, nil
	case mode == Symlink:
		target, err := os.Readlink(t.path(n))
		if err != nil {
			return Version{Mode: mode}, err
		}
		return pack.add(ctx, mode, strings.NewReader(target), keep)
	case !info.Mode().IsRegular():
		return Version{Mode: mode}, errSpecial
	}
	f, err := disk.OpenPlain(t.path(n))
	if err != nil {
		return Version{Mode: mode}, err
	}
	defer f.Close()
	// The limit ends the reading of a file that keeps growing, and ReadAt fails on a FIFO.
	v, err := pack.add(ctx, mode, io.NewSectionReader(f, 0, info.Size()), keep)
	if v.At == 0 {
		v.From = Name(t.path(n))
	}
	return v, err
}

func modeOf(info fs.FileInfo) Mode {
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

func openRegular(path string) (*os.File, error) {
	f, err := disk.OpenPlain(path)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: errSpecial}
	}
	return f, nil
}
