//go:build unix

package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// FileStamp holds the facts of which at least one differs after any write to a
// file. No program can set Changed back. Times are in Unix nanoseconds.
type FileStamp struct {
	Changed  int64  `json:"ctime"`
	Modified int64  `json:"mtime"`
	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
}

// StampOf reads the stamp from what os.Lstat returned.
func StampOf(info fs.FileInfo) FileStamp {
	stamp := FileStamp{Modified: info.ModTime().UnixNano(), Size: info.Size()}
	if st, ok := info.Sys().(*syscall.Stat_t); ok {
		stamp.Changed, stamp.Inode = changeTime(st), st.Ino
	}
	return stamp
}

// OpenPlain opens a file for reading, without following a final symbolic link
// and without waiting on a FIFO that has taken the file's place.
func OpenPlain(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}

// CloneFile makes the new file to as a copy-on-write clone of from where the
// file system can, and as a copy elsewhere. It never replaces a file.
func CloneFile(from, to string, perm fs.FileMode) error {
	if cloneByName(from, to) == nil {
		return nil
	}
	in, err := OpenPlain(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// FreeSpace returns the bytes that an ordinary user can still write under dir.
func FreeSpace(dir string) (uint64, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	return fs.Bavail * uint64(fs.Bsize), err
}

// Writable reports whether this user may create files in dir.
func Writable(dir string) error { return unix.Access(dir, unix.W_OK|unix.X_OK) }

// Used is the space that a file takes, which is less than its size once part of it was freed.
func Used(info os.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }
