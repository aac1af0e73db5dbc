//go:build linux || windows

package life

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/test/rig"
)

func TestAnAdriftRunKeepsWorkingAndIsRecovered(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		l.Write("dirty-before.txt", "the user's own\n")
		id, g := l.adrift(k, "echo 1 >before.txt", "echo 2 >after.txt; echo warning >&2")
		l.wantState(id, contracts.Adrift)
		cli := l.process(id, contracts.ChildStarted)
		if out := l.Want(6, "collect", id); !strings.Contains(out.Stderr, fmt.Sprint(cli.PID)) {
			l.Errorf("the message does not name the CLI's pid: %v", out)
		}
		g.open()
		result := l.ends(id, contracts.Abandoned, contracts.BySupervisorLost, "measured late")
		if result.Summary != answer || !slices.Equal(result.DirtyPathsChanged, []string{"after.txt", "before.txt"}) {
			l.Errorf("recovered the summary %q and the delta %q", result.Summary, result.DirtyPathsChanged)
		}
		if k == agent && (result.SessionID == nil || result.Tokens.Total != 110) {
			l.Errorf("recovered the session %v and the tokens %+v", result.SessionID, result.Tokens)
		}
		if k == command && l.Read(result.Artifacts.Stderr) != "warning\n" {
			l.Errorf("recovered the stderr %q", l.Read(result.Artifacts.Stderr))
		}
		l.audit(id)
	})
}

func TestALateSnapshotNeverGivesAnAllClear(t *testing.T) {
	l := newLabOnDisk(t)
	id, g := l.adrift(agent, ":", ":", "--sandbox")
	g.open()
	result := l.ends(id, contracts.Abandoned, contracts.BySupervisorLost)
	if result.CoverageComplete || result.ReadOnlyViolation != nil || result.FilesMismatch != nil {
		t.Errorf("coverage %v, violation %v, mismatch %v", result.CoverageComplete, result.ReadOnlyViolation, result.FilesMismatch)
	}
}

func TestACrashAfterTheClosingSnapshotGivesTheNormalResult(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		id := l.with("DELEGATE_FAILPOINT=git_after").Start(k.args("echo 1 >work.txt")...)
		l.untilGone(l.process(id, contracts.SupervisorStarted))
		l.wantState(id, contracts.Lost)
		l.Write("later.txt", "the user's own\n")
		if result := l.succeeds(id); !result.CoverageComplete || !slices.Equal(result.DirtyPathsChanged, []string{"work.txt"}) {
			l.Errorf("coverage %v, delta %q", result.CoverageComplete, result.DirtyPathsChanged)
		}
	})
}

// The kill comes while bytes are on their way from the pipe to the spool.
func TestAKillOfTheSupervisorLosesNoneOfACommandsOutput(t *testing.T) {
	l := newLab(t)
	var lines strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&lines, i)
	}
	l.Write(l.home("lines"), lines.String())
	want := strings.Repeat(lines.String(), 2)
	for range 10 {
		id := l.Start("-H", "exec", "--", "sh", "-c", "cat ~/lines >&2 & cat ~/lines; kill -9 $PPID; wait; cat ~/lines; cat ~/lines >&2")
		logs := l.ends(id, contracts.Abandoned, contracts.BySupervisorLost).Artifacts
		for _, log := range []string{logs.Stdout, logs.Stderr} {
			if got := l.Read(log); got != want {
				t.Errorf("%s has %d bytes, and is not the %d that were written", filepath.Base(log), len(got), len(want))
			}
		}
	}
}

func TestAWaiterEnforcesTheDeadlineOfAnAdriftRun(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		// Killed at the launch, the supervisor cannot get to the deadline first.
		id := l.with("DELEGATE_FAILPOINT=launched").Start(k.args("setsid sleep 600 >&- 2>&- & sleep 600", "--timeout", "0.5")...)
		if k == agent {
			l.Want(1, "wait", id)
		}
		l.ends(id, contracts.Abandoned, contracts.ByTimeout, "supervisor_lost")
		l.audit(id)
	})
}

func TestCancelStopsAnAdriftRun(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		id, _ := l.adrift(k, "echo 1 >work.txt", ":")
		l.Want(0, "cancel", id)
		if result := l.ends(id, contracts.Abandoned, contracts.ByRelayAborted); !slices.Equal(result.DirtyPathsChanged, []string{"work.txt"}) {
			l.Errorf("delta %q", result.DirtyPathsChanged)
		}
		l.audit(id)
	})
}

func TestAWrappersChildKeepsARunAdrift(t *testing.T) {
	l := newLab(t)
	id, g := l.adrift(agent, ":", "echo 1 >work.txt")
	l.kill(l.process(id, contracts.ChildStarted))
	l.wantState(id, contracts.Adrift)
	g.open()
	if result := l.Collect(id); !slices.Equal(result.DirtyPathsChanged, []string{"work.txt"}) {
		t.Errorf("delta %q", result.DirtyPathsChanged)
	}
}

func TestAStartingRunNeverReadsAsLost(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"revealed", "ordered", "acknowledged", "git_baseline"} {
		t.Run(step, func(t *testing.T) {
			l := newLab(t)
			start := l.With("DELEGATE_FAILPOINT="+step+"=hold", "DELEGATE_FAILPOINT_HOLD="+l.home("hold")).Command(append([]string{"start"}, agent.args(":")...)...)
			l.must(start.Start())
			l.UntilFile(l.home("hold"))
			id := l.Want(0, "list", "--json").Get("0.run_id").String()
			l.wantState(id, contracts.Starting)
			l.Want(3, "collect", id)
			l.Want(0, "prune", "--keep", "0", "--yes")
			l.must(os.Remove(l.home("hold")))
			l.must(start.Wait())
			l.succeeds(id)
		})
	}
}

func TestARunThatWasCollectedIsNeverLaunched(t *testing.T) {
	l := newLab(t)
	start := l.With("DELEGATE_FAILPOINT=ordered=hold", "DELEGATE_FAILPOINT_HOLD="+l.home("hold")).Command(append([]string{"start"}, agent.args("echo 1 >work.txt")...)...)
	l.must(start.Start())
	l.UntilFile(l.home("hold"))
	l.must(start.Process.Kill())
	_ = start.Wait()
	id := l.Want(0, "list", "--json").Get("0.run_id").String()
	// This is what a collector leaves that cannot see the supervisor, as from another container.
	l.Write(l.file(id, journal.ResultFile), `{"status":"abandoned"}`)
	l.must(os.Remove(l.home("hold")))
	l.Until("the supervisor has ended", func() bool { return len(l.marked(id)) == 0 })
	if len(l.entries(id, contracts.ChildStarted)) > 0 {
		t.Error("the CLI was launched")
	}
}

func TestOnlyThatVeryProcessReadsAsAlive(t *testing.T) {
	t.Parallel()
	// Each returns what the journal is to say of the CLI, whose pid a stranger has.
	for name, recorded := range map[string]func(l lab, stranger contracts.Process) contracts.Process{
		"reused pid": func(_ lab, p contracts.Process) contracts.Process { p.Birth += "0"; return p },
		"reboot": func(_ lab, p contracts.Process) contracts.Process {
			_, ticks, _ := strings.Cut(p.Birth, "/")
			p.Birth = "00000000-0000-0000-0000-000000000000/" + ticks
			return p
		},
		"zombie": func(l lab, _ contracts.Process) contracts.Process {
			unreaped := l.stranger()
			l.kill(unreaped)
			return unreaped
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			id, g := l.adrift(agent, ":", ":")
			g.open()
			l.UntilStatus(id, "state", "lost")
			stranger := l.stranger()
			for _, step := range []contracts.Step{contracts.SupervisorStarted, contracts.ChildStarted} {
				l.must(journal.Append(l.file(id, journal.JournalFile), contracts.Entry{T: contracts.Now(), Step: step, Process: recorded(l, stranger)}))
			}
			l.wantState(id, contracts.Lost)
			l.Want(0, "cancel", id)
			l.ends(id, contracts.Abandoned, contracts.BySupervisorLost)
			if !proc.Alive(stranger) {
				t.Error("the stranger was stopped")
			}
		})
	}
}

func TestRacingCollectorsPrintTheSameBytes(t *testing.T) {
	l := newLab(t)
	id, g := l.adrift(agent, "echo 1 >work.txt", ":")
	printed := make([]rig.Output, 12)
	var all sync.WaitGroup
	for i := range printed {
		all.Go(func() { printed[i] = l.delegate("collect", id, "--json", "--wait", "60") })
	}
	g.open()
	all.Wait()
	for _, out := range printed {
		if out.Code != 0 || out.Stdout != l.Read(l.file(id, journal.ResultFile)) {
			t.Errorf("a collector printed something else: %v", out)
		}
	}
	l.audit(id)
}

func TestATornJournalLineSwallowsNothing(t *testing.T) {
	l := newLab(t)
	id, _ := l.adrift(agent, ":", ":")
	// The guard reads the journal meanwhile, so it must only ever grow.
	file, err := os.OpenFile(l.file(id, journal.JournalFile), os.O_WRONLY|os.O_APPEND, 0)
	l.must(err)
	_, err = file.WriteString(`{"t":"2026-01-01T00:00:00.000Z","state":"terminal","status":"succ`)
	l.must(err)
	l.must(file.Close())
	l.wantState(id, contracts.Adrift)
	l.Want(0, "cancel", id)
	l.ends(id, contracts.Abandoned, contracts.ByRelayAborted)
	l.audit(id)
}

func TestAStalledSupervisorIsNeitherDeadNorBeyondCancel(t *testing.T) {
	l := newLab(t)
	g := l.latch("go")
	id := l.Start(agent.args(g.String())...)
	g.reached()
	l.must(rig.Signal(l.process(id, contracts.SupervisorStarted).PID, "STOP"))
	l.Until("it reads as stalled", func() bool {
		longAgo := contracts.Time{Time: time.Now().Add(-2 * time.Minute)}
		l.must(journal.Append(l.file(id, journal.JournalFile), contracts.Entry{T: longAgo, Step: contracts.Heartbeat}))
		return l.Want(0, "status", id).Get("state").String() == "stalled"
	})
	l.Want(6, "collect", id, "--wait", "0.05")
	l.Want(0, "prune", "--keep", "0", "--yes")
	l.wantState(id, contracts.Stalled)
	l.Want(0, "cancel", id)
	l.ends(id, contracts.Abandoned, contracts.ByRelayAborted)
	l.audit(id)
}

func TestASupervisorThatNeverAcknowledgesGivesExit5(t *testing.T) {
	l := newLab(t)
	l.With("DELEGATE_FAILPOINT=ordered").Want(5, append([]string{"start"}, agent.args("echo 1 >work.txt")...)...)
	id := l.Want(0, "list", "--json").Get("0.run_id").String()
	l.wantState(id, contracts.Done)
	result := l.ends(id, contracts.Failed, contracts.BySpawnError)
	if result.PermissionModeApplied != nil || result.ContainmentEvidence != "the harness never launched" || l.Git("status", "--porcelain") != "" {
		t.Errorf("mode %v, containment %q", result.PermissionModeApplied, result.ContainmentEvidence)
	}
}

func TestASlowPublisherGivesExit7(t *testing.T) {
	l := newLab(t)
	id, g := l.adrift(agent, ":", ":")
	g.open()
	slow := l.With("DELEGATE_FAILPOINT=git_after=hold", "DELEGATE_FAILPOINT_HOLD="+l.home("hold")).Command("collect", id, "--wait", "60")
	l.must(slow.Start())
	l.UntilFile(l.home("hold"))
	l.Want(7, "collect", id)
	l.must(os.Remove(l.home("hold")))
	l.must(slow.Wait())
	l.audit(id)
}

const secret = "correct-horse-battery-7Qx9"

// wantNoSecret looks through all that the run has left.
func (l lab) wantNoSecret(id string) {
	l.Helper()
	l.must(filepath.WalkDir(l.file(id, ""), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(l.Read(path), secret) {
			l.Errorf("%s holds the secret", path)
		}
		return err
	}))
}

func TestACollectorMasksASecretThatItDoesNotHave(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		id, g := l.with("SERVICE_TOKEN="+secret).adrift(k, `echo "before $SERVICE_TOKEN"`, `echo "after $SERVICE_TOKEN"; echo "after $SERVICE_TOKEN" >&2`)
		g.open()
		if log := l.Read(l.Collect(id).Artifacts.Stdout); !strings.Contains(log, "before [") || !strings.Contains(log, "after [") {
			l.Errorf("the log lacks the masked lines:\n%s", log)
		}
		l.wantNoSecret(id)
	})
}
