package proc

import (
	"context"
	"errors"
	"os/exec"
	"syscall"
	"time"

	"delegate/journal/plaintext"

	"golang.org/x/sys/unix"
)

// Probe runs a short command and returns its exit code and the start of its
// output. Its whole process group is gone when Probe returns.
func Probe(ctx context.Context, argv, env []string) (code int, stdout, stderr string, err error) {
	return ProbeIn(ctx, "/", argv, env)
}

// ProbeIn is Probe for a command whose answer depends on its folder.
func ProbeIn(ctx context.Context, dir string, argv, env []string) (code int, stdout, stderr string, err error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	out := plaintext.Head{Limit: 64 << 10, Drain: true}
	errs := out
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = env, dir, &out, &errs
	code, err = RunGroup(ctx, cmd)
	return code, out.String(), errs.String(), err
}

// RunGroup runs a command that was made with ctx, and returns its exit code. Its whole process group is gone by then.
func RunGroup(ctx context.Context, cmd *exec.Cmd) (code int, err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	cmd.WaitDelay = 200 * time.Millisecond
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	// An unreaped leader keeps its number, so the group is still ours to kill.
	AwaitExit(ctx, Identify(cmd.Process.Pid))
	_ = cmd.Cancel()
	err = cmd.Wait()
	var exit *exec.ExitError
	if errors.As(err, &exit) || errors.Is(err, exec.ErrWaitDelay) {
		err = ctx.Err()
	}
	return cmd.ProcessState.ExitCode(), err
}
