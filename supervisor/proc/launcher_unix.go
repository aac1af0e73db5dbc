//go:build unix

package proc

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"delegate/contracts"
	"delegate/supervisor/proc/gate"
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
	hidden := gate.Command
	if c.Confine {
		hidden = gate.ConfinedCommand
	}
	spawning.Lock()
	defer spawning.Unlock()
	child, err := spawn([]string{hidden}, func(cmd *exec.Cmd, order, reply *os.File) {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = cmp.Or(stdio.In, null), cmp.Or(stdio.Out, null), cmp.Or(stdio.Err, null)
		// One thread starts sooner, and the command has variables of its own.
		cmd.ExtraFiles, cmd.Env = []*os.File{order, reply}, append(os.Environ(), "GOMAXPROCS=1")
	})
	if err != nil {
		return nil, err
	}
	launchers.Store(child.PID(), true)
	exited := make(chan contracts.Exit, 1)
	launcher := &Launcher{Process: Identify(child.PID()), Exited: exited, Writable: c.Writable, paused: paused{child, c}}
	go func() {
		state, _ := child.process().Wait()
		launchers.Delete(launcher.PID)
		exited <- exitOf(state)
	}()
	return launcher, nil
}

// Launch starts the command. After an error the launcher has ended.
func (l *Launcher) Launch() error {
	c := l.command
	var failure []byte
	err := errors.New("its command line or a variable holds a NUL byte")
	if !strings.Contains(strings.Join(slices.Concat([]string{c.Dir, c.Path}, c.Argv, c.Env, l.Writable), ""), "\x00") {
		err = l.child.within(func() error {
			_, sendErr := l.child.order.Write(gate.Order{Dir: c.Dir, Path: c.Path, Argv: c.Argv, Env: c.Env, Writable: l.Writable}.Encode())
			_ = l.child.order.Close()
			// The reply pipe closes, empty, on a successful exec.
			failure, _ = io.ReadAll(l.child.reply)
			return sendErr
		})
	}
	if len(failure) > 0 {
		err = errors.New(string(failure))
	}
	if err != nil {
		l.Close()
	}
	return err
}

// RunLauncher is a confined launcher's own side.
func RunLauncher() error {
	gate.Run(confine)
	return ErrInternal
}
