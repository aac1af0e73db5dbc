package disk

import (
	"errors"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// cloneByName refuses a locked file, whose clone could be neither changed nor removed.
func cloneByName(from, to string) error {
	var st unix.Stat_t
	if err := unix.Lstat(from, &st); err != nil || st.Flags&(unix.UF_IMMUTABLE|unix.UF_APPEND) != 0 {
		return errors.ErrUnsupported
	}
	return unix.Clonefile(from, to, unix.CLONE_NOFOLLOW)
}

// CanClone reports whether CloneFile shares the blocks of a file. It tries that at the new path to, and leaves nothing there.
func CanClone(from, to string) bool { return cloneByName(from, to) == nil && os.Remove(to) == nil }

func changeTime(st *syscall.Stat_t) int64 { return st.Ctimespec.Nano() }

// Free gives back the disk blocks of a file's first n bytes and keeps its
// offsets. A file system that cannot do so just keeps them.
func Free(f *os.File, n int64) {
	const block = 4096
	hole := struct {
		flags, reserved uint32
		offset, length  int64
	}{length: n / block * block}
	//nolint:staticcheck // Go has no wrapper for this call, short of cgo.
	_, _, _ = unix.Syscall(unix.SYS_FCNTL, f.Fd(), unix.F_PUNCHHOLE, uintptr(unsafe.Pointer(&hole)))
}

// WriteBack is only a hint, and macOS has no call that takes it.
func WriteBack(*os.File, int64, int64) {}

// AwaitWriters cannot tell here who has a file open.
func AwaitWriters(string) {}
