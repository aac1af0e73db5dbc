package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Patience bounds every wait. It is long because machines get busy; no test
// that passes waits for it.
const Patience = 60 * time.Second

// World is a scratch home, runs folder and repository, all below Root.
type World struct {
	Root, Home, Runs, Repo string
	// Env is the whole environment of the commands. It has delegate on PATH, and
	// the fake CLI as Claude Code and Codex.
	Env []string
	// delegate is what stands for Binary, if anything does.
	delegate string
}

// NewWorld fills root. The repository is on branch main, with one commit
// that holds README.md and whatever was in root/repo already.
func NewWorld(root string) (*World, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	w := &World{Root: root, Home: filepath.Join(root, "home"), Runs: filepath.Join(root, "runs"), Repo: filepath.Join(root, "repo")}
	tmp := filepath.Join(root, "tmp")
	w.Env = []string{
		"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + w.Home, "TMPDIR=" + tmp, "LANG=C.UTF-8",
		"DELEGATE_RUNS_DIR=" + w.Runs, "DELEGATE_BIN_CLAUDE=" + Fake(), "DELEGATE_BIN_CODEX=" + Fake(),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(root),
		// A detached process has no stderr to report a race on.
		"GORACE=atexit_sleep_ms=0 log_path='" + filepath.Join(root, "race-report") + "'",
	}
	w.Env = append(w.Env, systemEnv(w.Home, tmp)...)
	if !race {
		// Thousands of short processes start faster on one thread. The race detector needs more.
		w.Setenv("GOMAXPROCS", "1")
	}
	err = errors.Join(os.MkdirAll(w.Home, 0o700), os.MkdirAll(w.Repo, 0o755), os.MkdirAll(tmp, 0o700),
		os.WriteFile(filepath.Join(w.Home, ".gitconfig"), []byte(gitConfig), 0o600),
		os.WriteFile(filepath.Join(w.Repo, "README.md"), []byte("# Scratch\n"), 0o644))
	if err != nil {
		return nil, err
	}
	for _, args := range [][]string{{"init", "-q", "--template="}, {"add", "."}, {"commit", "-qm", "Begin"}} {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = w.Repo, w.Env
		if out, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("git %s: %w\n%s", args[0], err, out)
		}
	}
	return w, nil
}

const gitConfig = `[user]
	name = Test
	email = test@example.invalid
[init]
	defaultBranch = main
[maintenance]
	auto = false
`

// Setenv sets a variable for later commands.
func (w *World) Setenv(name, value string) {
	w.Env = slices.DeleteFunc(slices.Clone(w.Env), func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	w.Env = append(w.Env, name+"="+value)
}

// Close kills the processes that are left after grace, and reports them and any
// data race. A supervisor ends shortly after it has published, hence the grace.
func (w *World) Close(grace time.Duration) error {
	var errs []error
	if !Eventually(grace, func() bool { return len(w.Processes()) == 0 }) {
		for _, pid := range w.Processes() {
			errs = append(errs, fmt.Errorf("leaked process %d: %s", pid, commandLine(pid)))
		}
		Eventually(Patience, func() bool {
			pids := w.Processes()
			for _, pid := range pids {
				_ = Signal(pid, "KILL") // It may have just ended.
			}
			return len(pids) == 0
		})
	}
	entries, _ := os.ReadDir(w.Root)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "race-report.") {
			report, _ := os.ReadFile(filepath.Join(w.Root, entry.Name()))
			errs = append(errs, fmt.Errorf("%s:\n%s", entry.Name(), report))
		}
	}
	return errors.Join(errs...)
}

// Eventually polls until holds is true or the limit has passed. A costly poll
// is followed by a longer pause, or it would starve what it waits for.
func Eventually(limit time.Duration, holds func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		began := time.Now()
		if holds() {
			return true
		}
		if time.Now().After(deadline) {
			return false
		}
		cost := min(2*time.Since(began), 300*time.Millisecond)
		time.Sleep(max(pause, cost))
	}
}
