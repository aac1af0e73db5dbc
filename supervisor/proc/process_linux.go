package proc

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"delegate/contracts"
)

// fdDir lists this process's descriptors.
const fdDir = "/proc/self/fd"

// SelfPath stays valid when the binary is replaced or removed.
func SelfPath() (string, error) { return "/proc/self/exe", nil }

// selfForShell is SelfPath for a shell that has this program open as descriptor fd.
func selfForShell(_ string, fd int) string { return fdDir + "/" + strconv.Itoa(fd) }

// nameSelf undoes the name "exe" that starting from SelfPath gives a process.
func nameSelf() { _ = os.WriteFile("/proc/self/comm", []byte(selfName), 0) }

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id)) + podID()
})

// inspect reads /proc itself, because gopsutil gives a creation time only by
// the wall clock, which can be set.
func inspect(pid int) (Info, bool) {
	stat := readStat(pid)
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

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readStat waits out a shortage, which must not make a live process read as dead.
func readStat(pid int) string {
	for tries := 0; ; tries++ {
		stat, err := os.ReadFile(procPath(pid, "stat"))
		shortage := errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM)
		if !shortage || tries == 500 {
			return string(stat)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// environ waits out an exec, during which a process shows no variables.
func environ(pid int) []byte {
	env, err := readEnviron(pid)
	for tries := 0; err == nil && len(env) == 0 && tries < 200; tries++ {
		info, _ := inspect(pid)
		env, err = readEnviron(pid)
		if info.loading {
			time.Sleep(time.Millisecond)
		} else if tries > 0 {
			break
		}
	}
	return env
}

// readEnviron uses one read. An exec between two would cut the list short, and could lose the tag.
func readEnviron(pid int) ([]byte, error) {
	for size := 8 << 10; ; size *= 8 {
		f, err := os.Open(procPath(pid, "environ"))
		if err != nil {
			return nil, err
		}
		env := make([]byte, size)
		n, _ := f.Read(env) // A process that is in an exec, or has ended, gives nothing.
		f.Close()
		if n < size {
			return env[:n], nil
		}
	}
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

// inCodexSandbox looks at the first process of our pid namespace, whose end kills all the others.
func inCodexSandbox() bool {
	command, _ := os.ReadFile(procPath(1, "cmdline"))
	program, _, _ := bytes.Cut(command, []byte{0})
	return bytes.HasSuffix(program, []byte("codex-linux-sandbox"))
}

func workingFolder(pid int) string {
	dir, _ := os.Readlink(procPath(pid, "cwd"))
	return dir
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
