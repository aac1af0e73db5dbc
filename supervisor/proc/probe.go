package proc

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"delegate/journal/plaintext"
	"delegate/supervisor/proc/launch"
)

// Probe runs a short command and returns its exit code and the start of its
// output. Its whole process group is gone when Probe returns.
func Probe(ctx context.Context, argv, env []string) (code int, stdout, stderr string, err error) {
	return ProbeIn(ctx, NeutralDir(), argv, env)
}

// ProbeIn is Probe for a command whose answer depends on its folder.
func ProbeIn(ctx context.Context, dir string, argv, env []string) (code int, stdout, stderr string, err error) {
	cmd := launch.Command(argv[0], argv[1:]...)
	out := plaintext.Head{Limit: 64 << 10, Drain: true}
	errs := out
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = env, dir, &out, &errs
	code, err = RunGroup(ctx, cmd)
	return code, out.String(), errs.String(), err
}

// RunGroup runs a command for as long as ctx lasts, and returns its exit code. All that it started is gone by then.
func RunGroup(ctx context.Context, cmd *exec.Cmd) (code int, err error) {
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	cmd.WaitDelay = 200 * time.Millisecond
	g, err := startGroup(cmd, false)
	if err != nil {
		return 0, err
	}
	defer g.release()
	// An unreaped leader keeps its number, so the group is still ours to kill.
	AwaitExit(ctx, Identify(cmd.Process.Pid))
	g.kill()
	err = cmd.Wait()
	var exit *exec.ExitError
	if errors.As(err, &exit) || errors.Is(err, exec.ErrWaitDelay) {
		err = ctx.Err()
	}
	return cmd.ProcessState.ExitCode(), err
}

// RunTied is RunGroup for a command that nobody would stop if we were killed.
func RunTied(ctx context.Context, cmd *exec.Cmd) (code int, err error) {
	untie, err := tie(cmd)
	if err != nil {
		return 0, err
	}
	defer untie()
	return RunGroup(ctx, cmd)
}
