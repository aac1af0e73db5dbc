package proc

import (
	"os"
	"time"

	"delegate/contracts"
	"delegate/supervisor/proc/gate"
	"delegate/supervisor/proc/launch"
)

// LauncherCommand is the hidden command that runs RunLauncher.
const LauncherCommand = gate.ConfinedCommand

// Launcher is a command's process, paused until Launch. Its identity can thus be
// made durable before it does anything. If we die first, it ends.
type Launcher struct {
	contracts.Process
	// Exited delivers the command's end, once.
	Exited <-chan contracts.Exit
	// Writable starts as the command's, and may be changed until Launch.
	Writable []string
	paused
}

// Stdio holds a command's three streams; nil is the null device.
type Stdio struct{ In, Out, Err *os.File }

// Command is what a launcher runs. With Confine, the kernel refuses its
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

// Shell returns c as it runs a user's script, in the named shell or the usual one.
func (c Command) Shell(name, script string) (Command, error) {
	cmd, err := launch.Shell(name, script, c.Dir, c.Env)
	if err == nil {
		c.Path, c.Argv, c.Dir, c.Env = cmd.Path, cmd.Args, cmd.Dir, cmd.Env
	}
	return c, err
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

// Close ends a launcher that was never launched.
func (l *Launcher) Close() {
	Kill(l.Process)
	<-l.Exited
	l.forget()
}
