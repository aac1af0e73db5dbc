//go:build live

package live

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/test/mock"
)

// patience bounds every wait. It is long because CLIs start slowly on a busy machine.
const patience = 3 * time.Minute

// A rig is a throwaway HOME with a repository, a runs folder, a model server, and
// CLIs set up to call that server. A test scripts the model, then runs delegate:
//
//	r := newRig(t, "claude")
//	script := r.model.Script(mock.Shell("touch a"), mock.Report("successful", "Done.", "a"))
//	result := r.run("-H", "claude", "-t", "Make a.")
//	r.wantSuccess(result, script)
type rig struct {
	*testing.T
	model            *mock.Server
	binary           string
	root, home, repo string
	// env is the whole environment of every command.
	env map[string]string
}

// newRig skips the test unless all the CLIs are selected.
func newRig(t *testing.T, clis ...string) *rig {
	for _, cli := range clis {
		skipUnlessSelected(t, cli)
	}
	work := os.Getenv("LIVE_WORK")
	root, err := os.MkdirTemp(work, "")
	r := &rig{T: t, binary: filepath.Join(work, "delegate"), root: root, home: root + "/home", repo: root + "/repo"}
	r.must(err)
	t.Cleanup(func() { os.RemoveAll(root) })
	r.model = mock.Start()
	t.Cleanup(r.model.Close)
	r.env = map[string]string{
		"HOME": r.home, "TMPDIR": root + "/tmp", "PATH": work + ":" + os.Getenv("LIVE_PATH"), "LANG": "C.UTF-8",
		"DELEGATE_RUNS_DIR": root + "/runs",
	}
	r.must(os.Mkdir(r.env["TMPDIR"], 0o700))
	r.write(r.home+"/.gitconfig", "[user]\nname = test\nemail = test@example.invalid\n")
	r.write(r.path("README.md"), readme+"\n")
	r.command("git", "init", "-q", "-b", "main")
	r.commit()
	for _, cli := range clis {
		r.configure(cli)
	}
	t.Cleanup(r.cancelRuns)
	return r
}

// readme is the text of the repository's one file.
const readme = "The harbour light is green."

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// path is the absolute path of a file in the repository.
func (r *rig) path(name string) string { return filepath.Join(r.repo, name) }

func (r *rig) write(path, content string) {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(content), 0o600))
}

func (r *rig) read(path string) string {
	r.Helper()
	b, err := os.ReadFile(path)
	r.must(err)
	return string(b)
}

func (r *rig) commit() {
	r.command("git", "add", "-A")
	r.command("git", "commit", "-qm", "Set up")
}

// try runs a program in the repository.
func (r *rig) try(program string, args ...string) (stdout, stderr string, exitCode int) {
	r.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = r.repo
	for name, value := range r.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		r.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// command is try for a program that must exit 0.
func (r *rig) command(program string, args ...string) string {
	r.Helper()
	stdout, stderr, code := r.try(program, args...)
	if code != 0 {
		r.Fatalf("%s %.200q exited %d:\n%s%s", program, args, code, stdout, stderr)
	}
	return stdout
}

// delegate runs the binary, which must exit 0, and returns its stdout.
func (r *rig) delegate(args ...string) string {
	r.Helper()
	return r.command(r.binary, args...)
}

// start starts a run and returns its id.
func (r *rig) start(flags ...string) string {
	r.Helper()
	var started struct {
		RunID string `json:"run_id"`
	}
	r.must(json.Unmarshal([]byte(r.delegate(append([]string{"start"}, flags...)...)), &started))
	return started.RunID
}

// collect waits for a run's result. If the test fails, it shows the run's logs.
func (r *rig) collect(id string) contracts.Result {
	r.Helper()
	r.Cleanup(func() {
		if r.Failed() {
			for _, name := range []string{"stdout.log", "stderr.log"} {
				log, _ := os.ReadFile(filepath.Join(r.env["DELEGATE_RUNS_DIR"], id, name))
				r.Logf("%s of %s ends:\n%s", name, id, log[max(len(log)-3000, 0):])
			}
		}
	})
	var result contracts.Result
	r.must(json.Unmarshal([]byte(r.delegate("collect", id, "--json", "--wait", strconv.Itoa(int(patience.Seconds())))), &result))
	return result
}

// run is start, then collect.
func (r *rig) run(flags ...string) contracts.Result {
	r.Helper()
	return r.collect(r.start(flags...))
}

func (r *rig) answer(result contracts.Result) string {
	r.Helper()
	return strings.TrimSuffix(r.delegate("collect", result.RunID, "--answer"), "\n")
}

// cancelRuns leaves no process behind, however the test ended.
func (r *rig) cancelRuns() {
	entries, _ := os.ReadDir(r.env["DELEGATE_RUNS_DIR"])
	for _, entry := range entries {
		r.try(r.binary, "cancel", entry.Name())
	}
}

func (r *rig) waitFor(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) wantStatus(result contracts.Result, want contracts.Status) {
	r.Helper()
	if result.Status != want {
		r.Fatalf("status is %s, want %s: %s", result.Status, want, result.StatusReason)
	}
}

// wantSuccess also holds the run's tokens against what its script served.
func (r *rig) wantSuccess(result contracts.Result, script *mock.Script) {
	r.Helper()
	r.wantStatus(result, contracts.Successful)
	if want := tokensOf(script.Served()); result.Tokens != want || want.Total == 0 {
		r.Errorf("tokens are %+v, served %+v", result.Tokens, want)
	}
}

func tokensOf(u mock.Usage) contracts.Tokens {
	return contracts.Tokens{
		InputTotal: u.Input(), InputFresh: u.Fresh, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite,
		OutputTotal: u.Output, Reasoning: u.Reasoning, Total: u.Total(), Fidelity: contracts.Exact,
	}
}

// deref reads a field that may be null.
func deref[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
