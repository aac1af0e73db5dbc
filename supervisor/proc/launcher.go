package proc

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"delegate/contracts"
)

// LauncherCommand is the hidden command that runs RunLauncher.
const LauncherCommand = "__gate"

// launchers holds the pids that a launcher will wait for itself.
var launchers sync.Map

// spawning keeps the reaper away until a new launcher is in launchers.
var spawning sync.Mutex

// Launcher is a paused process that turns into a command at Launch. The command's
// identity can thus be made durable before the command does anything.
type Launcher struct {
	contracts.Process
	// Exited delivers the command's end, once.
	Exited <-chan contracts.Exit
	child  *Child
}

// Command is what a launcher turns into. With Confine, the kernel refuses its
// writes outside Writable. Folders names those of them that must be made first.
type Command struct {
	Path     string
	Argv     []string
	Env      []string
	Dir      string
	Confine  bool
	Writable []string
	Folders  []string
	// Except is for a command that may write everywhere else. Its starter works out Writable from it.
	Except []string
}

// NewLauncher starts a launcher.
func NewLauncher(stdio Stdio) (*Launcher, error) {
	spawning.Lock()
	defer spawning.Unlock()
	child, err := Spawn([]string{LauncherCommand}, nil, stdio)
	if err != nil {
		return nil, err
	}
	launchers.Store(child.PID(), true)
	exited := make(chan contracts.Exit, 1)
	launcher := &Launcher{Process: Identify(child.PID()), Exited: exited, child: child}
	go func() {
		_ = child.cmd.Wait() // The state below holds the outcome.
		launchers.Delete(launcher.PID)
		exited <- exitOf(child.cmd.ProcessState)
	}()
	return launcher, nil
}

func exitOf(state *os.ProcessState) contracts.Exit {
	if state == nil {
		return contracts.Exit{Signal: "unknown"}
	}
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return contracts.Exit{Signal: SignalName(wait.Signal())}
	}
	return contracts.Exit{Code: new(state.ExitCode())}
}

// Launch starts the command. After an error the launcher has ended.
func (l *Launcher) Launch(c Command) error {
	// The reply pipe closes, empty, on a successful exec.
	reply, err := exchange(l.child, c)
	if reply != "" {
		err = errors.New(reply)
	}
	if err != nil {
		l.Close()
	}
	return err
}

// Ended takes the command's end from Exited if it has come, reaped or not.
func (l *Launcher) Ended() (exit contracts.Exit, over bool) {
	if Alive(l.Process) {
		return exit, false
	}
	select {
	case exit = <-l.Exited:
		return exit, true
	case <-time.After(time.Second):
		// Its first thread has ended, and others go on.
		return exit, false
	}
}

// Close ends a launcher that was never given a command.
func (l *Launcher) Close() {
	l.child.closePipes()
	Kill(l.Process)
	<-l.Exited
}

// RunLauncher is the launcher's own side. It returns only if the command cannot start.
func RunLauncher() error {
	c, reply, err := Receive[Command]()
	if err != nil {
		return err
	}
	err = os.Chdir(c.Dir)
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
