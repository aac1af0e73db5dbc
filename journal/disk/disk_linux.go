package disk

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Linux has no call that clones by name. CloneFile's copy uses copy_file_range,
// which shares blocks where the file system can.
func cloneByName(_, _ string) error { return errors.ErrUnsupported }

// CanClone reports whether CloneFile shares the blocks of a file. It tries that at the new path to, and leaves nothing there.
func CanClone(from, to string) bool {
	in, err := OpenPlain(from)
	if err != nil {
		return false
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return false
	}
	defer os.Remove(to)
	defer out.Close()
	return unix.IoctlFileClone(int(out.Fd()), int(in.Fd())) == nil
}

func changeTime(st *syscall.Stat_t) int64 { return st.Ctim.Nano() }

// Free gives back the disk blocks of a file's first n bytes and keeps its
// offsets. A file system that cannot do so just keeps them.
func Free(f *os.File, n int64) {
	_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, n)
}

// WriteBack starts a stretch of a file on its way to the disk, so that a later Sync
// has less to wait for. That Sync reports any failure.
func WriteBack(f *os.File, from, n int64) {
	_ = unix.SyncFileRange(int(f.Fd()), from, n, unix.SYNC_FILE_RANGE_WRITE)
}
