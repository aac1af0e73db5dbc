//go:build unix

package proc

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// NeutralDir is a working folder that keeps nothing of the user's in use.
func NeutralDir() string { return "/" }

// startDetached starts a command that outlives us and our terminal.
func startDetached(cmd exec.Cmd) (*exec.Cmd, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	closeInheritedOnExec()
	return &cmd, cmd.Start()
}

// closeInheritedOnExec keeps our caller's descriptors from our children. One that held
// the caller's pipe would keep it waiting for the length of the run. Our own are all marked already.
var closeInheritedOnExec = sync.OnceFunc(func() {
	dir, _ := os.Open(fdDir)
	defer dir.Close()
	// ReadDir would stat each on macOS, and stop at the first kqueue.
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
})

// group is a command with all that it starts. Its leader must not have been reaped.
type group struct{ leader int }

// startGroup starts a command in a group of its own. With noTerminal it has none to prompt on.
func startGroup(cmd *exec.Cmd, noTerminal bool) (group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: noTerminal, Setpgid: !noTerminal}
	closeInheritedOnExec()
	if err := cmd.Start(); err != nil {
		return group{}, err
	}
	return group{cmd.Process.Pid}, nil
}

func (g group) kill() { _ = unix.Kill(-g.leader, unix.SIGKILL) }

// release lets what is left of it go on.
func (group) release() {}

// lifeline ends the group once its descriptor 3 is closed at the other end.
const lifeline = `(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-`

// tie has a command's group end if we die before untie.
func tie(cmd *exec.Cmd) (untie func(), _ error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Args = slices.Concat([]string{"sh", "-c", lifeline, "sh", cmd.Path}, cmd.Args[1:])
	cmd.Path, cmd.ExtraFiles = "/bin/sh", []*os.File{theirs}
	return func() {
		_ = theirs.Close()
		_ = ours.Close()
	}, nil
}

// held is empty, for a tree is known here by its group and its tag.
func (Tree) held() []Info { return nil }
