package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/journal/plaintext"
)

// ProbeLimit bounds a look at a repository: git waits for ever on a .gitignore
// that is a FIFO, or on a filter that hangs.
var ProbeLimit = 2 * time.Minute

// Git runs git in the checkout, without hooks, and returns its output less the
// last newline.
func (c Checkout) Git(ctx context.Context, args ...string) (string, error) {
	out, _, err := Output(ctx, c.Cmd(ctx, false, args...))
	return strings.TrimSuffix(out, "\n"), err
}

// Pipe is Git for a command that reads in and writes out.
func (c Checkout) Pipe(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	cmd := c.Cmd(ctx, false, args...)
	cmd.Stdin, cmd.Stdout = in, out
	_, _, err := Output(ctx, cmd)
	return err
}

// Cmd prepares git for the checkout. Naming the git folder (pinned) skips
// git's ownership check, so it is only for a folder that has passed it before.
func (c Checkout) Cmd(ctx context.Context, pinned bool, args ...string) *exec.Cmd {
	all := []string{
		"-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.untrackedCache=false",
		"-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "core.safecrlf=false",
	}
	if pinned {
		all = append(all, "--git-dir="+c.GitDir, "--work-tree="+c.Root)
	}
	cmd := command(ctx, c.Root, append(all, args...)...)
	cmd.Env = append(cmd.Env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(c.Root))
	return cmd
}

func command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), redirectsGit),
		"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_FLUSH=0", "LC_ALL=C")
	stopWithFilters(cmd)
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// redirectsGit picks the variables that could point git at another repository
// or alter its output, as they do when we are called from a hook.
func redirectsGit(variable string) bool {
	if !strings.HasPrefix(variable, "GIT_") {
		return false
	}
	return !slices.ContainsFunc([]string{"GIT_CONFIG_", "GIT_EXEC_PATH=", "GIT_SSH", "GIT_SSL_", "GIT_LFS_", "GIT_ASKPASS="},
		func(kept string) bool { return strings.HasPrefix(variable, kept) })
}

// Output runs cmd. Its stdout is returned unless the caller has directed it.
func Output(ctx context.Context, cmd *exec.Cmd) (stdout, stderr string, err error) {
	var out strings.Builder
	complaints := plaintext.Head{Limit: 64 << 10, Drain: true}
	if cmd.Stdout == nil {
		cmd.Stdout = &out
	}
	cmd.Stderr = &complaints
	// A filter's background child may keep a pipe open after git has succeeded.
	if err = cmd.Run(); err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return out.String(), complaints.String(), nil
	}
	if ctx.Err() != nil {
		return "", "", fmt.Errorf("git did not finish: %w", ctx.Err())
	}
	return "", "", &gitError{err, complaints.String()}
}

type gitError struct {
	cause  error
	stderr string
}

func (e *gitError) Unwrap() error { return e.cause }

// Error gives all that git said of the cause, since a filter's or a helper's
// line often says more than git's last.
func (e *gitError) Error() string {
	var said []string
	for line := range strings.Lines(e.stderr) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "usage: ") && len(said) > 0 {
			break
		}
		if line != "" && !strings.HasPrefix(line, "hint:") {
			said = append(said, plaintext.Cut(strings.TrimPrefix(line, "fatal: "), 400))
		}
	}
	if len(said) == 0 {
		said = []string{e.cause.Error()}
	} else if len(said) > 8 {
		said = slices.Concat(said[:3], []string{"…"}, said[len(said)-4:])
	}
	return "git: " + Printable(strings.Join(said, "; "))
}
