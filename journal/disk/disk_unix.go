//go:build unix

package disk

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Lstat is os.Lstat for StampOf and Used.
func Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }

// Fstat is Lstat for an open file.
func Fstat(f *os.File) (fs.FileInfo, error) { return f.Stat() }

// StampOf reads the stamp from what Lstat or Fstat returned.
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

// Owner returns the numbers of a file's device, user and group, as git's index has them.
func Owner(info os.FileInfo) (device, user, group int64) {
	st := info.Sys().(*syscall.Stat_t)
	return int64(st.Dev), int64(st.Uid), int64(st.Gid)
}
