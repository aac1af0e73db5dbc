package disk

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"delegate/journal/failpoint"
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

// AwaitWriters waits, for a second at most, until no program has the file open for writing: what that wrote once the file
// had been replaced would be lost. The kernel refuses a lease on such a file.
func AwaitWriters(path string) {
	f, err := OpenPlain(path)
	if err != nil {
		return
	}
	defer f.Close()
	for range 200 {
		if _, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK); !errors.Is(err, unix.EAGAIN) {
			// A child that is being started shares the descriptor, so closing it may not end the lease.
			_, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
			return
		}
		failpoint.At("file_in_use")
		time.Sleep(5 * time.Millisecond)
	}
}
