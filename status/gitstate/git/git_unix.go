//go:build unix

package git

import (
	"os/exec"
	"syscall"
	"time"
)

// Needs lists the settings without which git cannot work in a space on this system.
var Needs []string

// noHooks is a folder of hooks that nobody can make.
const noHooks = "/dev/null"

const tempVar = "TMPDIR"

// windowsNames is whether files' names must keep to Windows' rules.
const windowsNames = false

// run has a cancel end git and, in the background, all that it started. On SIGTERM alone
// git removes its lock files, but leaves a filter running.
func run(cmd *exec.Cmd, foreground bool) error {
	if foreground {
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		return cmd.Run()
	}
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
	return cmd.Run()
}
