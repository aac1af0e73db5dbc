//go:build unix

package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"delegate/contracts"
)

// launchers holds the pids that a launcher will wait for itself.
var launchers sync.Map

// spawning keeps the reaper away until a new launcher is in launchers.
var spawning sync.Mutex

// paused is a copy of this program that will turn into the command.
type paused struct {
	child   *Child
	command Command
}

func (p paused) forget() { p.child.closePipes() }

// NewLauncher starts a launcher.
func NewLauncher(c Command, stdio Stdio) (*Launcher, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	spawning.Lock()
	defer spawning.Unlock()
	child, err := spawn([]string{LauncherCommand}, nil, stdio.Err, []*os.File{cmp.Or(stdio.In, null), cmp.Or(stdio.Out, null)})
	if err != nil {
		return nil, err
	}
	launchers.Store(child.PID(), true)
	exited := make(chan contracts.Exit, 1)
	launcher := &Launcher{Process: Identify(child.PID()), Exited: exited, Writable: c.Writable, paused: paused{child, c}}
	go func() {
		_ = child.cmd.Wait() // The state below holds the outcome.
		launchers.Delete(launcher.PID)
		exited <- exitOf(child.cmd.ProcessState)
	}()
	return launcher, nil
}

// Launch starts the command. After an error the launcher has ended.
func (l *Launcher) Launch() error {
	l.command.Writable = l.Writable
	// The reply pipe closes, empty, on a successful exec.
	reply, err := exchange(l.child, l.command)
	if reply != "" {
		err = errors.New(reply)
	}
	if err != nil {
		l.Close()
	}
	return err
}

// RunLauncher is the launcher's own side. It returns only if the command cannot start.
func RunLauncher() error {
	c, reply, err := Receive[Command]()
	if err != nil {
		return err
	}
	if err = takeStreams(&reply); err == nil {
		err = os.Chdir(c.Dir)
	}
	if err == nil && c.Confine {
		err = confine(c.Writable)
	}
	if err == nil {
		err = syscall.Exec(c.Path, c.Argv, c.Env)
		switch {
		case errors.Is(err, unix.ENOEXEC):
			err = fmt.Errorf("%w (a script needs a #! line)", err)
		case errors.Is(err, unix.ENOENT):
			err = fmt.Errorf("%w (the file, or the interpreter in its #! line)", err)
		}
		err = fmt.Errorf("%s: %w", c.Path, err)
	}
	reply.Send(err)
	return nil
}

// takeStreams puts the command's stdin and stdout, which came as descriptors 3 and 4, in the place of the launcher's own.
func takeStreams(reply *Reply) error {
	moved, err := unix.Dup(1)
	if err != nil {
		return err
	}
	reply.to = os.NewFile(uintptr(moved), "reply")
	closeInheritedOnExec()
	return errors.Join(unix.Dup2(3, 0), unix.Dup2(4, 1))
}
