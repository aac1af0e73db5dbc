//go:build linux || windows

package life

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// kind is a way to get a shell script run. An agent's output goes to spool
// files, and a command's through pipes.
type kind string

const (
	agent   kind = "codex"
	command kind = "exec"
	// answer is what a run of either kind says when its script has ended.
	answer = "the work is done"
)

// args are the arguments of `start` for a script of one line.
func (k kind) args(script string, flags ...string) []string {
	if k == agent {
		return append([]string{"-H", "codex", "-t", "fake: sh " + script + "\nfake: say " + answer}, flags...)
	}
	return slices.Concat([]string{"-H", "exec"}, flags, []string{"--", "sh", "-c", script + "\necho " + answer})
}

func eachKind(t *testing.T, test func(lab, kind)) {
	t.Parallel()
	for _, k := range []kind{agent, command} {
		t.Run(string(k), func(t *testing.T) { test(newLab(t), k) })
	}
}

// lab is a rig that can see into runs.
type lab struct {
	*rig.Rig
	*testing.T
}

func newLab(t *testing.T) lab {
	t.Parallel()
	return lab{rig.New(t), t}
}

func newLabOnDisk(t *testing.T) lab {
	t.Parallel()
	return lab{rig.NewOnDisk(t), t}
}

func (l lab) with(pairs ...string) lab { return lab{l.With(pairs...), l.T} }

func (l lab) delegate(args ...string) rig.Output { return l.Rig.Run(args...) }

func (l lab) home(name string) string { return filepath.Join(l.Home, name) }

func (l lab) file(id, name string) string { return filepath.Join(l.Runs, id, name) }

// latch holds a script at one point.
type latch struct {
	l    lab
	path string
}

func (g latch) reached() { g.l.UntilFile(g.path + ".reached") }

func (l lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l lab) entries(id string, step contracts.Step) []contracts.Entry {
	all, _ := journal.Replay[contracts.Entry](l.file(id, journal.JournalFile))
	return slices.DeleteFunc(all, func(e contracts.Entry) bool { return e.Step != step })
}

// process waits for the step that names a process.
func (l lab) process(id string, step contracts.Step) contracts.Process {
	l.Helper()
	l.Until(string(step)+" is journalled", func() bool { return len(l.entries(id, step)) > 0 })
	return l.entries(id, step)[0].Process
}

func (l lab) kill(p contracts.Process) {
	l.Helper()
	proc.Kill(p)
	l.untilGone(p)
}

func (l lab) untilGone(p contracts.Process) {
	l.Helper()
	l.Until(fmt.Sprint("process ", p.PID, " has ended"), func() bool { return !proc.Alive(p) })
}

func (l lab) killSupervisor(id string) {
	l.Helper()
	l.kill(l.process(id, contracts.SupervisorStarted))
	l.Until("its lock is free", func() bool { return !journal.Held(l.file(id, journal.AliveLock)) })
}

// adrift starts a run whose supervisor is killed between two scripts.
func (l lab) adrift(k kind, before, after string, flags ...string) (string, latch) {
	l.Helper()
	g := l.latch("adrift")
	id := l.Start(k.args(fmt.Sprintf("%s; %s; %s", before, g, after), flags...)...)
	g.reached()
	l.killSupervisor(id)
	return id, g
}

// pidIn waits for a script to write a pid to a file in HOME.
func (l lab) pidIn(name string) contracts.Process {
	l.Helper()
	var pid int
	l.Until(name+" holds a pid", func() bool {
		text, _ := os.ReadFile(l.home(name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return proc.Identify(pid)
}

func (l lab) wantState(id string, want contracts.State) {
	l.Helper()
	if out := l.Want(0, "status", id); out.Get("state").String() != string(want) {
		l.Fatalf("want the state %s, got %v", want, out)
	}
}

// ends collects a run, which must have ended by the given rule and said each of
// the given things in its evidence.
func (l lab) ends(id string, status contracts.Status, primary contracts.Primary, evidence ...string) contracts.Result {
	l.Helper()
	result := l.Collect(id)
	said := strings.Join(result.Provenance.Evidence, "\n")
	if result.Status != status || result.Provenance.Primary != primary {
		l.Fatalf("want %s/%s, got %s/%s: %s\n%s", status, primary, result.Status, result.Provenance.Primary, result.StatusReason, said)
	}
	for _, want := range evidence {
		if !strings.Contains(said, want) {
			l.Errorf("the evidence lacks %q:\n%s", want, said)
		}
	}
	return result
}

func (l lab) succeeds(id string, evidence ...string) contracts.Result {
	l.Helper()
	primary := contracts.ByHarnessTelemetry
	if strings.HasPrefix(id, string(command)) {
		primary = contracts.ByExitCode
	}
	return l.ends(id, contracts.Successful, primary, evidence...)
}

// marked lists the live processes of a run.
func (l lab) marked(id string) (pids []int) {
	for _, pid := range l.Processes() {
		if strings.Contains(rig.Environ(pid), proc.RunIDVar+"="+id) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// audit collects a run and checks what must hold however it ended. It may be
// called from any goroutine.
func (l lab) audit(id string) (result contracts.Result) {
	l.Helper()
	violated := func(holds bool, what string, detail ...any) {
		l.Helper()
		if holds {
			text, _ := os.ReadFile(l.file(id, journal.JournalFile))
			l.Errorf("%s: %s %v\n%s", id, what, detail, text)
		}
	}
	out := l.delegate("collect", id, "--json", "--wait", fmt.Sprint(rig.Patience.Seconds()))
	if out.Code != 0 || json.Unmarshal([]byte(out.Stdout), &result) != nil {
		violated(true, "it is stuck", out)
		return result
	}
	stored, _ := os.ReadFile(l.file(id, journal.ResultFile))
	violated(string(stored) != out.Stdout, "the result that was printed is not the one stored")
	terminal := l.entries(id, contracts.Terminal)
	violated(len(terminal) != 1 || terminal[0].Status != result.Status, "the journal has not exactly one ending that agrees with the result")
	violated(len(l.entries(id, contracts.ChildStarted)) > 1, "the CLI was launched twice")

	after := l.entries(id, contracts.GitAfter)
	late := len(after) == 0 || after[0].Late
	violated(late && (result.CoverageComplete || result.Status == contracts.Successful), "a late snapshot gave an all-clear")
	violated(result.Status == contracts.Successful && (result.ExitCode == nil || *result.ExitCode != 0), "a success without an exit code of 0")
	for _, pattern := range []string{"*.spool", ".*.tmp", journal.CheckpointFile, journal.FingerprintsFile, journal.CrashLog} {
		left, _ := filepath.Glob(l.file(id, pattern))
		violated(len(left) > 0, "files were left beside the result:", left)
	}
	// The supervisor itself ends just after it has published.
	violated(!rig.Eventually(rig.LeakGrace, func() bool { return len(l.marked(id)) == 0 }), "processes were left running")
	return result
}
