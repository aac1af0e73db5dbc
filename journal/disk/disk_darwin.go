package disk

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func cloneByName(from, to string) error { return unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) }

func changeTime(st *syscall.Stat_t) int64 { return st.Ctimespec.Nano() }

// Free gives back the disk blocks of a file's first n bytes and keeps its
// offsets. A file system that cannot do so just keeps them.
func Free(f *os.File, n int64) {
	const block = 4096
	hole := struct {
		flags, reserved uint32
		offset, length  int64
	}{length: n / block * block}
	_, _, _ = unix.Syscall(unix.SYS_FCNTL, f.Fd(), unix.F_PUNCHHOLE, uintptr(unsafe.Pointer(&hole)))
}

// WriteBack is only a hint, and macOS has no call that takes it.
func WriteBack(*os.File, int64, int64) {}
