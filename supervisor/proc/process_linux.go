package proc

import (
	"bytes"
	"context"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"delegate/contracts"
)

// selfPath stays valid when the binary is replaced or removed.
func selfPath() (string, error) { return "/proc/self/exe", nil }

// selfForShell is selfPath for a shell that has this program open as descriptor fd.
func selfForShell(_ string, fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// nameSelf undoes the name "exe" that starting from selfPath gives a process.
func nameSelf() { _ = os.WriteFile("/proc/self/comm", []byte(selfName), 0) }

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

// inspect reads /proc itself, because gopsutil gives a creation time only by
// the wall clock, which can be set.
func inspect(pid int) (Info, bool) {
	fd, err := openPatiently("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Info{}, false
	}
	var buf [1024]byte
	n, err := unix.Read(fd, buf[:])
	_ = unix.Close(fd)
	if err != nil {
		return Info{}, false
	}
	stat := string(buf[:n])
	// The name may hold spaces and brackets; nothing after it does.
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if open < 0 || end < open || len(fields) < 20 {
		return Info{}, false
	}
	number := func(i int) int { n, _ := strconv.Atoi(fields[i]); return n }
	const exiting, kernelThread = 0x4, 0x200000
	if number(6)&kernelThread != 0 {
		return Info{}, false
	}
	info := Info{Parent: number(1), Group: number(2), Session: number(3), Name: stat[open+1 : end]}
	info.PID, info.Birth = pid, bootID()+"/"+fields[19]
	info.Leaving = number(6)&exiting != 0
	// The end of the environment is the last thing that an exec sets.
	info.loading = len(fields) > 48 && fields[48] == "0" && !info.Leaving
	// A main thread that has ended shows as a zombie while its other threads work.
	info.Dead = fields[0] == "X" || fields[0] == "Z" && number(17) <= 1
	return info, true
}

// openPatiently waits out a shortage, which must not make a live process read as dead.
func openPatiently(path string) (fd int, err error) {
	for range 500 {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != unix.EMFILE && err != unix.ENFILE && err != unix.ENOMEM && err != unix.EINTR {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return fd, err
}

// environ waits out an exec, during which a process shows no variables.
func environ(pid int) []byte {
	path := "/proc/" + strconv.Itoa(pid) + "/environ"
	env, err := os.ReadFile(path)
	for tries := 0; err == nil && len(env) == 0 && tries < 200; tries++ {
		info, _ := inspect(pid)
		if env, err = os.ReadFile(path); !info.loading && tries > 0 {
			break
		} else if info.loading {
			time.Sleep(time.Millisecond)
		}
	}
	return env
}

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

func closeRangeOnExec() bool {
	return unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) == nil
}
