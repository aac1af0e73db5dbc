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

	"delegate/contracts"
	"delegate/journal/environ"
	"delegate/journal/plaintext"
)

// ProbeLimit bounds a look at a repository: git waits for ever on a .gitignore
// that is a FIFO, or on a filter that hangs.
var ProbeLimit = 2 * time.Minute

// ErrMissing is the error of every command on a machine without git.
var ErrMissing = contracts.Refusef("patches and spaces need git, which is not on PATH; install it")

// Runner runs git in one folder, with fixed options and variables.
type Runner struct {
	dir          string
	options, env []string
	// foreground leaves git in our process group, where it can ask for a passphrase.
	foreground bool
}

func environment(more ...string) []string {
	fixed := []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_FLUSH=0", "LC_ALL=C"}
	return slices.Concat(slices.DeleteFunc(os.Environ(), redirectsGit), fixed, more)
}

// systemOptions puts Needs on a command line.
func systemOptions() (options []string) {
	for _, setting := range Needs {
		options = append(options, "-c", setting)
	}
	return options
}

// In returns a Runner for the repository whose root, or whose git folder, is dir. It runs no hooks.
func In(dir string) Runner {
	return Runner{dir: dir, env: environment("GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)), options: append([]string{
		"-c", "core.fsmonitor=", "-c", "core.hooksPath=" + noHooks, "-c", "core.untrackedCache=false",
		"-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "core.safecrlf=false",
	}, systemOptions()...)}
}

// AsUser returns a Runner with the user's hooks, identity and terminal, for what is done in their name.
func AsUser(dir string) Runner {
	return Runner{dir: dir, env: WithoutRepository(os.Environ(), "PWD"), options: systemOptions(), foreground: true}
}

// WithoutRepository drops the named variables, and those that git sets for a hook.
// Anywhere else they would turn git on that hook's index and branch.
func WithoutRepository(env []string, names ...string) []string {
	ofHook := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY"}
	return environ.Without(env, append(ofHook, names...)...)
}

// WithEnv returns a Runner whose commands also have these NAME=value pairs.
func (r Runner) WithEnv(pairs ...string) Runner {
	r.env = slices.Concat(r.env, pairs)
	return r
}

// Pinned returns a Runner that names the git folder. That skips git's ownership
// check, so it is only for a folder that has passed it before.
func (c Checkout) Pinned() Runner {
	return In(c.Root).With("--git-dir="+c.GitDir, "--work-tree="+c.Root)
}

// Git is Runner.Git in the checkout.
func (c Checkout) Git(ctx context.Context, args ...string) (string, error) {
	return In(c.Root).Git(ctx, args...)
}

// With returns a Runner whose commands all begin with these words.
func (r Runner) With(words ...string) Runner {
	r.options = slices.Concat(r.options, words)
	return r
}

// String is equal for Runners that run the same commands.
func (r Runner) String() string { return fmt.Sprintf("%q %q", r.dir, r.options) }

// Git returns the output of a command, less the last newline.
func (r Runner) Git(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, "", args...)
}

// Feed is Git for a command that reads input.
func (r Runner) Feed(ctx context.Context, input string, args ...string) (string, error) {
	var out strings.Builder
	if _, err := r.Pipe(ctx, strings.NewReader(input), &out, args...); err != nil {
		return "", err
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}

// Steps runs commands in order, until one fails.
func (r Runner) Steps(ctx context.Context, steps ...[]string) error {
	for _, args := range steps {
		if _, err := r.Git(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// Pipe runs a command that reads in and writes out, and returns the warnings that it printed.
func (r Runner) Pipe(ctx context.Context, in io.Reader, out io.Writer, args ...string) (stderr string, err error) {
	said := plaintext.Head{Limit: 64 << 10, Drain: true}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(r.options, args)...)
	cmd.Dir, cmd.Env = r.dir, r.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, &said
	cmd.WaitDelay = 2 * time.Second
	switch err := run(cmd, r.foreground); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // A filter's background child may keep a pipe open.
		return said.String(), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("git did not finish: %w", ctx.Err())
	case errors.Is(err, exec.ErrNotFound):
		return "", ErrMissing
	default:
		return "", &gitError{err, said.String()}
	}
}

// ExitCode returns the code with which a failed git exited, or -1 for any other error.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}

// Said returns what a failed git, and its hooks, wrote on stderr.
func Said(err error) string {
	if failed, ok := errors.AsType[*gitError](err); ok {
		return failed.stderr
	}
	return ""
}

// redirectsGit picks the variables that could point git at another repository
// or alter its output, as they do when we are called from a hook.
func redirectsGit(variable string) bool {
	kept := []string{"GIT_CONFIG_", "GIT_EXEC_PATH=", "GIT_SSH", "GIT_SSL_", "GIT_LFS_", "GIT_ASKPASS="}
	starts := func(prefix string) bool { return strings.HasPrefix(environ.Name(variable)+"=", prefix) }
	return starts("GIT_") && !slices.ContainsFunc(kept, starts)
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
