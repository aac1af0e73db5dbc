package rig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"delegate/contracts"
)

// LeakGrace is how long a process may outlive its test.
const LeakGrace = 10 * time.Second

// Rig is a World that fails its test when something goes wrong.
type Rig struct {
	*World
	T testing.TB
}

// New makes a world for one test, which fails if it leaves a process behind or
// if any process reports a data race.
func New(t testing.TB) *Rig {
	t.Helper()
	return newIn(t, t.TempDir())
}

// NewOnDisk is New for a test of confinement.
func NewOnDisk(t testing.TB) *Rig {
	t.Helper()
	return newIn(t, DiskDir(t))
}

// DiskDir is a temporary folder outside /dev/shm, where every confined run may write.
func DiskDir(t testing.TB) string {
	t.Helper()
	if !strings.HasPrefix(os.TempDir(), "/dev/shm") {
		return t.TempDir()
	}
	dir, err := os.MkdirTemp("/tmp", "delegate-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return dir
}

func newIn(t testing.TB, root string) *Rig {
	t.Helper()
	w, err := NewWorld(root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		grace := LeakGrace
		if t.Failed() {
			grace = 0
		}
		if err := w.Close(grace); err != nil {
			t.Error(err)
		}
	})
	return &Rig{w, t}
}

// With returns a rig in the same world whose commands also get these NAME=value pairs.
func (r *Rig) With(pairs ...string) *Rig {
	w := *r.World
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		w.Setenv(name, value)
	}
	return &Rig{&w, r.T}
}

// Output is how a command ended. Code is -1 after a signal.
type Output struct {
	Code           int
	Stdout, Stderr string
}

// Get reads a gjson path from stdout.
func (o Output) Get(path string) gjson.Result { return gjson.Get(o.Stdout, path) }

func (o Output) String() string {
	return fmt.Sprintf("exit %d\nstdout: %s\nstderr: %s", o.Code, o.Stdout, o.Stderr)
}

// Command prepares delegate to run in the repository. It is killed after twice Patience.
func (r *Rig) Command(args ...string) *exec.Cmd { return r.program(cmp.Or(r.delegate, Binary()), args) }

func (r *Rig) program(name string, args []string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	r.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.Repo, r.Env, Patience
	return cmd
}

// Exec runs a prepared command to its end.
func (r *Rig) Exec(cmd *exec.Cmd) Output {
	r.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && (cmd.ProcessState == nil || cmd.ProcessState.Success()) {
		r.T.Fatalf("%q: %v", cmd.Args, err)
	}
	return Output{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Run runs delegate, whatever its exit code.
func (r *Rig) Run(args ...string) Output {
	r.T.Helper()
	return r.Exec(r.Command(args...))
}

// Background starts delegate, and returns a function that waits for it.
func (r *Rig) Background(args ...string) func() Output {
	cmd := r.Command(args...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		r.T.Fatal(err)
	}
	return func() Output {
		_ = cmd.Wait() // The exit code says it alr.
		return Output{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
	}
}

// Want runs delegate, which must exit with code.
func (r *Rig) Want(code int, args ...string) Output {
	r.T.Helper()
	out := r.Run(args...)
	if out.Code != code {
		r.T.Fatalf("delegate %q: want exit %d, got %v", args, code, out)
	}
	return out
}

// Start starts a run and returns its id.
func (r *Rig) Start(args ...string) string {
	r.T.Helper()
	return r.Want(0, append([]string{"start"}, args...)...).Get("run_id").String()
}

// Collect waits for a run's result.
func (r *Rig) Collect(id string) (result contracts.Result) {
	r.T.Helper()
	out := r.Want(0, "collect", id, "--json", "--wait", fmt.Sprint(Patience.Seconds()))
	if err := json.Unmarshal([]byte(out.Stdout), &result); err != nil {
		r.T.Fatalf("collect %s: %v\n%v", id, err, out)
	}
	return result
}

// Git runs git in the repository and returns its stdout without the last newline.
func (r *Rig) Git(args ...string) string {
	r.T.Helper()
	out := r.Exec(r.program("git", args))
	if out.Code != 0 {
		r.T.Fatalf("git %q: %v", args, out)
	}
	return strings.TrimSuffix(out.Stdout, "\n")
}

// Write makes a file and its folders, and returns its path. A relative name is
// in the repository.
func (r *Rig) Write(name, text string) string {
	r.T.Helper()
	path := r.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		r.T.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		r.T.Fatal(err)
	}
	return path
}

// Script is Write for a file that is to be run.
func (r *Rig) Script(name, text string) string {
	r.T.Helper()
	path := r.Write(name, text)
	if err := Runnable(path); err != nil {
		r.T.Fatal(err)
	}
	return path
}

// Read returns a file's text.
func (r *Rig) Read(name string) string {
	r.T.Helper()
	text, err := os.ReadFile(r.path(name))
	if err != nil {
		r.T.Fatal(err)
	}
	return string(text)
}

func (r *Rig) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.Repo, name)
}

// Until waits for a condition.
func (r *Rig) Until(what string, holds func() bool) {
	r.T.Helper()
	if !Eventually(Patience, holds) {
		r.T.Fatalf("gave up waiting until %s", what)
	}
}

// UntilFile waits for a file to exist.
func (r *Rig) UntilFile(name string) {
	r.T.Helper()
	r.Until(name+" exists", func() bool { _, err := os.Stat(r.path(name)); return err == nil })
}

// UntilStatus waits until a gjson path of `status ID` has a value, and returns that output.
func (r *Rig) UntilStatus(id, path, want string) (out Output) {
	r.T.Helper()
	if !Eventually(Patience, func() bool { out = r.Run("status", id, "--json"); return out.Get(path).String() == want }) {
		r.T.Fatalf("gave up waiting until %s is %s: %v", path, want, out)
	}
	return out
}
