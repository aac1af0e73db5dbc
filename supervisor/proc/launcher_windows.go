package proc

import (
	"os/exec"

	"delegate/contracts"
)

// paused is the command's own process, suspended, in a job that ends it if we die.
type paused struct{ job job }

func (paused) forget() {}

// NewLauncher starts a launcher.
func NewLauncher(c Command, stdio Stdio) (*Launcher, error) {
	if c.Confine {
		return nil, errNoLandlock
	}
	cmd := &exec.Cmd{Path: c.Path, Args: c.Argv, Env: c.Env, Dir: c.Dir}
	// A nil *os.File in an interface would not read as "none".
	if stdio.In != nil {
		cmd.Stdin = stdio.In
	}
	if stdio.Out != nil {
		cmd.Stdout = stdio.Out
	}
	if stdio.Err != nil {
		cmd.Stderr = stdio.Err
	}
	j, leader, err := startSuspended(cmd)
	if err != nil {
		return nil, err
	}
	jobs.Store(leader, j)
	exited := make(chan contracts.Exit, 1)
	go func() {
		_ = cmd.Wait() // The state below holds the outcome.
		exited <- exitOf(cmd.ProcessState)
	}()
	return &Launcher{Process: leader, Exited: exited, paused: paused{j}}, nil
}

// Launch starts the command, which from then on outlives us. After an error the launcher has ended.
func (l *Launcher) Launch() error {
	err := l.job.killOnClose(false)
	if err == nil {
		// A job's name lasts only as long as some handle of it.
		l.job.lend(l.Process)
		if s := standby.Load(); s != nil {
			l.job.lend(*s)
		}
		err = resume(l.Process)
	}
	if err != nil {
		l.Close()
	}
	return err
}

// RunLauncher is never needed here, where a process can be started suspended.
func RunLauncher() error { return ErrInternal }
