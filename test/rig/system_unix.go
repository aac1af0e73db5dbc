//go:build unix

package rig

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const exe = ""

func systemEnv(_, _ string) []string { return nil }

// Processes lists the live processes whose environment names a path in this
// world. HOME does, even under --clean-env. It finds none where there is no /proc.
func (w *World) Processes() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if strings.Contains(Environ(pid), "="+w.Root+"/") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Environ is the text of a process's variables.
func Environ(pid int) string {
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return string(env)
}

func commandLine(pid int) string {
	argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(string(argv), "\x00", " ")
}

// Runnable lets a #! script be started by its name.
func Runnable(script string) error { return os.Chmod(script, 0o755) }

// Signal sends a process a signal such as TERM.
func Signal(pid int, name string) error {
	number := unix.SignalNum("SIG" + name)
	if number == 0 {
		return fmt.Errorf("there is no signal %s", name)
	}
	return syscall.Kill(pid, number)
}
