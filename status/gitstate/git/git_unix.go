//go:build unix

package git

import (
	"os/exec"
	"syscall"
	"time"
)

// stopWithFilters has a cancel end git and all that it started. On SIGTERM alone
// git removes its lock files, but leaves a filter running.
func stopWithFilters(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		group, deadline := -cmd.Process.Pid, time.Now().Add(time.Second)
		for err := syscall.Kill(group, syscall.SIGTERM); err == nil; err = syscall.Kill(group, 0) {
			if time.Now().After(deadline) {
				return syscall.Kill(group, syscall.SIGKILL)
			}
			time.Sleep(10 * time.Millisecond)
		}
		return nil
	}
}
