//go:build !portable

package proc

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"delegate/contracts"
)

// ReopenTruncates says that opening /dev/stderr opens its file anew. Elsewhere a
// command can be given files, which lose nothing when its supervisor is killed.
const ReopenTruncates = true

// SelfPath stays valid when the binary is replaced or removed.
func SelfPath() (string, error) { return "/proc/self/exe", nil }

// selfForShell is SelfPath for a shell that has this program open as descriptor fd.
func selfForShell(_ string, fd int) string { return fdDir + "/" + strconv.Itoa(fd) }

// nameSelf undoes the name "exe" that starting from SelfPath gives a process.
func nameSelf() { _ = os.WriteFile("/proc/self/comm", []byte(selfName), 0) }

func environ(pid int) []byte { return variablesOf(pid) }

// awaitExit blocks on a pidfd. It returns false where the kernel has none.
func awaitExit(ctx context.Context, p contracts.Process) bool {
	fd, err := unix.PidfdOpen(p.PID, unix.PIDFD_NONBLOCK)
	if err != nil {
		return false
	}
	handle := os.NewFile(uintptr(fd), "pidfd")
	defer handle.Close()
	conn, err := handle.SyscallConn()
	if err != nil {
		return false
	}
	defer context.AfterFunc(ctx, func() { _ = handle.SetReadDeadline(time.Now()) })()
	return conn.Read(func(uintptr) bool { return !Alive(p) }) == nil || ctx.Err() != nil
}

// splice moves bytes inside the kernel, which takes from the pipe only what has
// reached the file. It refuses a file that was opened to append.
func splice(pipe, file *os.File, most int) (int, error) {
	for {
		n, err := unix.Splice(int(pipe.Fd()), nil, int(file.Fd()), nil, most, 0)
		if !errors.Is(err, unix.EINTR) {
			return int(n), err
		}
	}
}
