//go:build unix

package proc

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Standby acts when this process dies. It costs a sleeping shell, where a copy of
// this program would cost 10 MB.
type Standby struct {
	cmd  *exec.Cmd
	hold *os.File
}

// NewStandby arranges for this program to be started with args if we die. Given
// a command's two pipes, it also copies them to files from then on, so that the
// command is neither killed by SIGPIPE nor blocked. The second file is locked
// until the copying is over.
func NewStandby(args []string, pipes []*Pipe, files []*os.File) (*Standby, error) {
	path, err := SelfPath()
	if err != nil {
		return nil, err
	}
	// A binary that may be run but not read leaves the limits to whoever waits.
	self, _ := os.Open(path)
	defer self.Close()
	wait, hold, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer wait.Close()
	script := `read _ || exec "$@"`
	cmd := &exec.Cmd{
		Path: "/bin/sh", Stdin: wait, ExtraFiles: []*os.File{self}, Env: append(os.Environ(), standbyTag),
		// A kill of our process group must miss it.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if len(pipes) > 0 {
		script = `read _ || { "$@" >/dev/null 2>&1 4<&- 5<&- & }; PATH=/usr/bin:/bin:$PATH; cat <&5 >&2 & exec cat <&4`
		cmd.Stdout, cmd.Stderr = files[0], files[1]
		cmd.ExtraFiles = append(cmd.ExtraFiles, pipes[0].r, pipes[1].r)
		// Both copiers inherit this lock, so its release says that they have finished.
		err = unix.Flock(int(files[1].Fd()), unix.LOCK_EX)
	}
	cmd.Args = append([]string{cmd.Path, "-c", script, "delegate-standby", selfForShell(path, 3)}, args...)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, hold.Close())
	}
	return &Standby{cmd: cmd, hold: hold}, nil
}

// TakeOver hands the pipes to the standby now. The line tells it that we live.
func (s *Standby) TakeOver() {
	_, _ = s.hold.WriteString("\n")
	_ = s.hold.Close()
}

// Dismiss ends a standby that is no longer needed.
func (s *Standby) Dismiss() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
	_ = s.hold.Close()
}

// BecomeGuard is called by the program that a standby has started.
func BecomeGuard() {
	nameSelf()
	closeInheritedOnExec()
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
