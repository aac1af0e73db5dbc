package proc

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// fdDir lists this process's descriptors.
const fdDir = "/proc/self/fd"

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
	info.Loading = len(fields) > 48 && fields[48] == "0" && !info.Leaving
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

// variablesOf waits out an exec, during which a process shows no variables.
func variablesOf(pid int) []byte {
	env, err := readEnviron(pid)
	for tries := 0; err == nil && len(env) == 0 && tries < 200; tries++ {
		info, _ := inspect(pid)
		env, err = readEnviron(pid)
		if info.Loading {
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
