//go:build unix

package disk

import (
	"errors"
	"io/fs"
	"os"
)

// InUse reports whether a call may have failed only because a file is open elsewhere, which here is never an obstacle.
func InUse(error) bool { return false }

func openShared(path string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag, perm)
}

func rename(from, to string) error { return os.Rename(from, to) }

// Sync puts a file, or the entries of a folder, on disk.
func Sync(path string) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Appending calls write, which adds to the end of f in one call. The kernel keeps such calls apart.
func Appending(_ *os.File, write func() error) error { return write() }

// LocksFolders is whether a folder can be locked as a file can.
const LocksFolders = true
