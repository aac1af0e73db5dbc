package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"delegate/supervisor/proc/launch"
)

// Session is a program that we talk to through pipes. It has a session of its
// own, and so no terminal to prompt on.
type Session struct {
	In, Out *SessionPipe
	cmd     *exec.Cmd
	group   group
	// deadline is nil if there is none.
	deadline atomic.Pointer[time.Time]
	// mu guards ended, after which the group's number may be a stranger's.
	mu    sync.Mutex
	ended bool
	// tether is nil unless Tether was called.
	tether *Standby
}

// StartSession starts a Session. The caller must End it.
func StartSession(argv, env []string, stderr io.Writer) (*Session, error) {
	cmd := launch.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr = env, stderr
	// A daemon that it leaves, such as ssh's control master, may keep stderr open.
	cmd.WaitDelay = 100 * time.Millisecond
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	g, err := startGroup(cmd, true)
	if err != nil {
		return nil, err
	}
	s := &Session{cmd: cmd, group: g}
	s.In, s.Out = &SessionPipe{s, in.(*os.File)}, &SessionPipe{s, out.(*os.File)}
	return s, nil
}

// SessionPipe is our end of a session's stdin or stdout.
type SessionPipe struct {
	session *Session
	file    *os.File
}

func (p *SessionPipe) Read(b []byte) (int, error)  { return p.bounded(p.file.Read, b) }
func (p *SessionPipe) Write(b []byte) (int, error) { return p.bounded(p.file.Write, b) }
func (p *SessionPipe) Close() error                { return p.file.Close() }

// bounded keeps the deadline with a timer, since not every system's pipes take one.
func (p *SessionPipe) bounded(transfer func([]byte) (int, error), b []byte) (int, error) {
	deadline := p.session.deadline.Load()
	if deadline == nil || deadline.IsZero() {
		return transfer(b)
	}
	overdue := time.AfterFunc(time.Until(*deadline), p.session.Kill)
	n, err := transfer(b)
	if !overdue.Stop() {
		return n, os.ErrDeadlineExceeded
	}
	return n, err
}

// Kill ends its process group, and every read and write.
func (s *Session) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.group.kill()
	}
	s.ClosePipes()
}

// ClosePipes ends every read and write.
func (s *Session) ClosePipes() {
	_ = s.In.Close()
	_ = s.Out.Close()
}

// SetDeadline has a later read or write that outlasts t kill the program, and fail with os.ErrDeadlineExceeded.
func (s *Session) SetDeadline(t time.Time) { s.deadline.Store(&t) }

// End closes its stdin, and kills it after patience. The rest of its group is
// left to see the pipes close: one of them may carry an ssh master that others use.
func (s *Session) End(patience time.Duration) {
	_ = s.In.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	AwaitExit(ctx, Identify(s.cmd.Process.Pid))
	s.mu.Lock()
	if !s.ended {
		s.group.release()
	}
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
