package life

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"delegate/contracts"
	"delegate/supervisor/proc"
)

// latch is a FIFO, so that no process polls.
func (l lab) latch(name string) latch {
	l.must(syscall.Mkfifo(l.home(name), 0o600))
	return latch{l, l.home(name)}
}

// String is the shell command that waits.
func (g latch) String() string { return fmt.Sprintf(`: >"%s.reached"; read _ <"%[1]s"`, g.path) }

func (g latch) open() {
	g.l.Helper()
	g.l.Until("the script takes its release", func() bool {
		f, err := os.OpenFile(g.path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			_, err = f.WriteString("\n")
			f.Close()
		}
		return err == nil
	})
}

// stranger starts a process that leads a session and belongs to no run.
func (l lab) stranger() contracts.Process {
	cmd := exec.Command("sleep", "600")
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	l.must(cmd.Start())
	l.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	return proc.Identify(cmd.Process.Pid)
}
