package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Session is a program that we talk to through pipes. It has a session of its
// own, and so no terminal to prompt on.
type Session struct {
	In, Out *os.File
	cmd     *exec.Cmd
	// mu guards ended, after which the group's number may be a stranger's.
	mu    sync.Mutex
	ended bool
	// tether is nil unless Tether was called.
	tether *Standby
}

// StartSession starts a Session. The caller must End it.
func StartSession(argv, env []string, stderr io.Writer) (*Session, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr = env, stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	// A daemon that it leaves, such as ssh's control master, may keep stderr open.
	cmd.WaitDelay = 100 * time.Millisecond
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	closeInheritedOnExec()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Session{In: in.(*os.File), Out: out.(*os.File), cmd: cmd}, nil
}

// Tether has its process group killed if we die before End, for a program that would not notice.
func (s *Session) Tether() error {
	wait, hold, err := os.Pipe()
	if err != nil {
		return err
	}
	defer wait.Close()
	cmd := exec.Command("/bin/sh", "-c", `read _ || kill -s KILL -- "-$1"`, "delegate-tether", strconv.Itoa(s.cmd.Process.Pid))
	cmd.Stdin, cmd.Dir, cmd.Env = wait, "/", []string{standbyTag}
	// A kill of our process group must miss it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, hold.Close())
	}
	s.tether = &Standby{cmd: cmd, hold: hold}
	return nil
}

// Kill ends its process group, and every read and write.
func (s *Session) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		_ = unix.Kill(-s.cmd.Process.Pid, unix.SIGKILL)
	}
	s.ClosePipes()
}

// ClosePipes ends every read and write.
func (s *Session) ClosePipes() {
	_ = s.In.Close()
	_ = s.Out.Close()
}

// SetDeadline has later reads and writes fail with os.ErrDeadlineExceeded. Closed pipes fail anyway.
func (s *Session) SetDeadline(t time.Time) {
	_ = s.In.SetDeadline(t)
	_ = s.Out.SetDeadline(t)
}

// End closes its stdin, and kills it after patience. The rest of its group is
// left to see the pipes close: one of them may carry an ssh master that others use.
func (s *Session) End(patience time.Duration) {
	_ = s.In.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	AwaitExit(ctx, Identify(s.cmd.Process.Pid))
	s.mu.Lock()
	s.ended = true
	s.mu.Unlock()
	_ = s.cmd.Process.Kill()
	s.ClosePipes()
	if s.tether != nil {
		s.tether.Dismiss()
	}
	_ = s.cmd.Wait()
}

// ExitCode is how it ended, once End has returned; -1 after a signal.
func (s *Session) ExitCode() int { return s.cmd.ProcessState.ExitCode() }
