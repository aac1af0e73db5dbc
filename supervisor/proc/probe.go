package proc

import (
	"context"
	"errors"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Probe runs a short command and returns its exit code and the start of its
// output. Its whole process group is gone when Probe returns.
func Probe(ctx context.Context, argv, env []string) (code int, stdout, stderr string, err error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	var out, errs head
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = env, "/", &out, &errs
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	cmd.WaitDelay = 200 * time.Millisecond
	if err := cmd.Start(); err != nil {
		return 0, "", "", err
	}
	// An unreaped leader keeps its number, so the group is still ours to kill.
	AwaitExit(ctx, Identify(cmd.Process.Pid))
	_ = cmd.Cancel()
	err = cmd.Wait()
	var exit *exec.ExitError
	if errors.As(err, &exit) || errors.Is(err, exec.ErrWaitDelay) {
		err = ctx.Err()
	}
	return cmd.ProcessState.ExitCode(), string(out), string(errs), err
}

// head keeps the first bytes that are written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	const limit = 64 << 10
	*h = append(*h, p[:min(len(p), limit-len(*h))]...)
	return len(p), nil
}

// FreeSpace returns the bytes that an ordinary user can still write under dir.
func FreeSpace(dir string) (uint64, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	return fs.Bavail * uint64(fs.Bsize), err
}

// Writable reports whether this user may create files in dir.
func Writable(dir string) error { return unix.Access(dir, unix.W_OK|unix.X_OK) }
