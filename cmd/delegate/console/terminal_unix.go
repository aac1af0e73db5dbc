//go:build unix

package console

import (
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// reclaim undoes what a program that was killed has left: its modes, and its group in the foreground.
func (c Console) reclaim(state *term.State) {
	fd := int(c.In.Fd())
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() && unix.Kill(-group, 0) != nil {
		signal.Ignore(syscall.SIGTTOU)
		defer signal.Reset(syscall.SIGTTOU)
		_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, unix.Getpgrp())
	}
	_ = term.Restore(fd, state) // The terminal may be gone.
}

// waiting uses select, since on macOS poll does not take a terminal.
func waiting(fd int, wait time.Duration) bool {
	var readable unix.FdSet
	readable.Set(fd)
	n, err := unix.Select(fd+1, &readable, nil, nil, new(unix.NsecToTimeval(wait.Nanoseconds())))
	return err == nil && n > 0
}

// asGitRuns makes a command of a pager or an editor.
func asGitRuns(command string, files ...string) *exec.Cmd {
	if len(files) > 0 {
		command += ` "$@"`
	}
	return exec.Command("/bin/sh", append([]string{"-c", command, "sh"}, files...)...)
}
