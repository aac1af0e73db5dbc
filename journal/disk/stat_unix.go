//go:build unix

package disk

import (
	"io/fs"
	"os"
	"syscall"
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
