//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// world is a scratch home, runs folder and repository.
type world struct {
	dir, repo, runs, binary string
	env                     []string
	rounds                  int
}

// instantCLI speaks as Codex does. With LATCH it first waits for a line from that file.
const instantCLI = `#!/bin/sh
[ "$1" = --version ] && { echo 1.0.0; exit; }
echo '{"type":"thread.started","thread_id":"0"}'
[ -z "$LATCH" ] || read _ <"$LATCH"
printf '%s\n' '` + lastEvents + `'
`

const lastEvents = `{"type":"item.completed","item":{"type":"agent_message","text":"<<<DELEGATION_RESULT>>>\nstatus: successful\nsummary: Done.\nfiles_changed: none\n<<<END_DELEGATION_RESULT>>>"}}
{"type":"turn.completed","usage":{"input_tokens":100,"output_tokens":10}}`

// build makes the binary in dir, from the module that holds the folder source, as a release is made.
func build(dir, source string) string {
	binary := filepath.Join(dir, "delegate")
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, "delegate/cmd/delegate")
	cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=0")
	output(cmd)
	return binary
}

func newWorld(root, name, binary string, rounds int) *world {
	dir := filepath.Join(root, "world-"+name)
	w := &world{dir: dir, repo: filepath.Join(dir, "repo"), runs: filepath.Join(dir, "runs"), binary: must(filepath.Abs(binary)), rounds: rounds}
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "GIT_CONFIG_NOSYSTEM=1", "TS_SOCKET=" + w.path("tsp.socket"),
		"DELEGATE_RUNS_DIR=" + w.runs, "DELEGATE_BIN_CODEX=" + w.path("cli"),
		// A real environment has secrets to mask.
		"SERVICE_TOKEN=7c1e90b2aa45d3f68b07", "OTHER_API_KEY=Zq81-kd02-Lm55-xx90",
	}
	write(w.path("cli"), instantCLI)
	write(w.path(".gitconfig"), "[user]\nname = Bench\nemail = bench@example.invalid\n[maintenance]\nauto = false\n[gc]\nauto = 0\n")
	write(filepath.Join(w.repo, "README.md"), "# Scratch\n")
	w.git("init", "-q", "-b", "main")
	w.commit()
	return w
}

// close cancels what a failed benchmark has left running.
func (w *world) close() {
	live, _ := os.ReadDir(filepath.Join(w.runs, ".work", "live"))
	for _, run := range live {
		_ = w.command(w.binary, "cancel", run.Name()).Run()
	}
	if _, err := os.Stat(w.path("tsp.socket")); err == nil {
		_ = w.command("tsp", "-K").Run()
	}
	os.RemoveAll(w.dir)
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

// with returns the same world with more NAME=value pairs for its commands.
func (w *world) with(pairs ...string) *world {
	other := *w
	other.env = slices.Concat(w.env, pairs)
	return &other
}

func (w *world) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = w.repo, w.env
	return cmd
}

func (w *world) delegate(args ...string) string { return output(w.command(w.binary, args...)) }

func (w *world) git(args ...string) { output(w.command("git", args...)) }

func (w *world) commit() {
	w.git("add", ".")
	w.git("commit", "-qm", "Add files")
}

// start starts the stand-in CLI and returns the run's id.
func (w *world) start(flags ...string) string {
	return gjson.Get(w.delegate(append([]string{"start", "-H", "codex", "-t", "Do nothing"}, flags...)...), "run_id").Str
}

// collect waits for a result. A run that fails would be fast for the wrong reason.
func (w *world) collect(id string) gjson.Result {
	return successful(w.delegate("collect", id, "--json", "--wait", "600"))
}

func successful(text string) gjson.Result {
	result := gjson.Parse(text)
	if result.Get("status").Str != "successful" {
		check(fmt.Errorf("a run did not succeed: %s", result.Get("status_reason")))
	}
	return result
}

// node is the usual yardstick: what it costs to start Node.js and do nothing.
func (w *world) node() sample {
	path, err := exec.LookPath("node")
	if err != nil {
		check(fmt.Errorf("the yardstick is `node -e 0`; install Node.js: %w", err))
	}
	// A version manager's shim would add its own time.
	path = output(exec.Command(path, "-p", "process.execPath"))
	return func() time.Duration {
		cmd := exec.Command(path, "-e", "0")
		cmd.Env = []string{}
		return timed(func() { output(cmd) })
	}
}

// spooler returns s if task-spooler is there to take it.
func spooler(s sample) sample {
	if !installed("tsp") {
		return nil
	}
	return s
}

func (w *world) tsp(args ...string) string { return output(w.command("tsp", args...)) }

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func output(cmd *exec.Cmd) string {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		check(fmt.Errorf("%q: %w\n%s", cmd.Args, err, &stderr))
	}
	return strings.TrimSpace(stdout.String())
}

func write(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(text), 0o700))
}
