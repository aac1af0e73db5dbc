package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// FileStamp holds the facts of which at least one differs after any write to a
// file. No program can set Changed back. Times are in Unix nanoseconds.
type FileStamp struct {
	Changed  int64  `json:"ctime"`
	Modified int64  `json:"mtime"`
	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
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

// Size is 0 for a file that is not there.
func Size(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}
