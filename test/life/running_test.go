//go:build linux || windows

package life

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/test/rig"
)

// stray starts a process in the background, and goes on once it has written its
// pid to a file in HOME. It is started by launcher, and first runs prelude.
func stray(name, launcher, prelude string) string {
	return fmt.Sprintf(`(%s sh -c '%s echo $$ >~/%s; exec sleep 600' >/dev/null 2>&1 &); until [ -s ~/%[3]s ]; do sleep 0.01; done`, launcher, prelude, name)
}

func (l lab) wantGone(names ...string) {
	l.Helper()
	for _, name := range names {
		if proc.Alive(l.pidIn(name)) {
			l.Errorf("the process %q outlived the result", name)
		}
	}
}

func TestEveryDescendantIsStopped(t *testing.T) {
	// Each has forked twice.
	strays := strings.Join([]string{
		stray("plain", "", ""), stray("session", "setsid", ""), stray("deaf", "setsid", `trap "" TERM;`),
		stray("unmarked", "setsid env -u DELEGATE_RUN_ID", ""),
	}, "; ")
	eachKind(t, func(l lab, k kind) {
		l.T.Run("normal end", func(t *testing.T) {
			l := newLab(t)
			l.succeeds(l.Start(k.args(strays)...), "stopped 4 ")
			l.wantGone("plain", "session", "deaf", "unmarked")
		})
		l.T.Run("cancel", func(t *testing.T) {
			l := newLab(t)
			g := l.latch("go")
			id := l.Start(k.args(fmt.Sprintf("%s; %s", strays, g), "--keep-background")...)
			g.reached()
			l.Want(0, "cancel", id)
			l.wantGone("plain", "session", "deaf", "unmarked")
			l.ends(id, contracts.Abandoned, contracts.ByRelayAborted, "processes: stopped")
		})
		l.T.Run("timeout", func(t *testing.T) {
			l := newLab(t)
			// The supervisor's clock starts when the strays are in place.
			id := l.With("DELEGATE_FAILPOINT=launched=hold", "DELEGATE_FAILPOINT_HOLD="+l.home("hold")).
				Start(k.args(strays+"; until rm ~/hold; do sleep 0.01; done; sleep 600", "--timeout", "0.1", "--keep-background")...)
			l.ends(id, contracts.Abandoned, contracts.ByTimeout, "processes: stopped")
			l.wantGone("plain", "session", "deaf", "unmarked")
		})
		l.T.Run("no supervisor", func(t *testing.T) {
			l := newLab(t)
			id, g := l.adrift(k, stray("session", "setsid", "")+"; "+stray("deaf", "setsid", `trap "" TERM;`), ":")
			g.open()
			l.ends(id, contracts.Abandoned, contracts.BySupervisorLost, "stopped 2 ")
			l.wantGone("session", "deaf")
		})
	})
}

func TestCancelStopsACheck(t *testing.T) {
	l := newLab(t)
	g := l.latch("go")
	id := l.Start(agent.args(":", "--verify", fmt.Sprintf("%s; %s", stray("checker", "setsid", ""), g), "--verify", ": >~/second")...)
	g.reached()
	l.Want(0, "cancel", id)
	l.ends(id, contracts.Abandoned, contracts.ByRelayAborted)
	if l.wantGone("checker"); journal.Exists(l.home("second")) {
		t.Error("the next check was run")
	}
}

func TestACancelledRunWhoseCLINeverBeganLeavesNoSpace(t *testing.T) {
	l := newLab(t)
	hold := l.home("hold")
	id := l.With("DELEGATE_FAILPOINT=child_started=hold", "DELEGATE_FAILPOINT_HOLD="+hold).Start(agent.args(":", "--space")...)
	l.UntilFile(hold)
	proc.Terminate(l.process(id, contracts.SupervisorStarted))
	l.kill(l.process(id, contracts.ChildStarted))
	l.must(os.Remove(hold))
	l.Collect(id)
	l.Want(0, "space", "release", id[len(id)-6:])
}

// filtered makes a changed file that git has to pass through script.
func (l lab) filtered(way, script string) {
	l.Write("file", "1\n")
	l.Git("add", "file")
	l.Git("commit", "-m", "Add a file")
	l.Write("file", "2\n")
	l.Write(".git/info/attributes", "file filter=slow\n")
	l.Git("config", "filter.slow."+way, script)
}

func TestCancelStopsAFilterThatHangs(t *testing.T) {
	t.Parallel()
	// A space is checked out through the one, and the baseline is read through the other.
	for way, flags := range map[string][]string{"smudge": {"--space"}, "clean": nil} {
		t.Run(way, func(t *testing.T) {
			l := newLab(t)
			l.filtered(way, `setsid sh -c 'trap "" TERM; echo $$ >~/filter; exec sleep 600'; cat`)
			id := l.Start(agent.args(":", flags...)...)
			filter := l.pidIn("filter")
			l.Want(0, "cancel", id)
			l.ends(id, contracts.Abandoned, contracts.ByRelayAborted)
			if proc.Alive(filter) {
				t.Error("the filter outlived the result")
			}
		})
	}
}

func TestCancelStopsAFilterThatKeepsForking(t *testing.T) {
	l := newLab(t)
	l.filtered("clean", `for i in $(seq 300); do sleep 600 & [ $i = 20 ] && echo $$ >~/filter; done; wait`)
	id := l.Start(agent.args(":")...)
	l.pidIn("filter")
	l.must(rig.Signal(l.process(id, contracts.SupervisorStarted).PID, "TERM"))
	l.ends(id, contracts.Abandoned, contracts.ByRelayAborted)
	l.audit(id)
}

func TestKeepBackgroundSparesTheRunsProcessesAndNotAChecks(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		// The server forks and leaves its parent only while the check runs.
		g := l.latch("fork")
		l.Write(l.home("server"), fmt.Sprintf("%s; %s; echo >~/forked", g, stray("daemon", "", "")))
		script := "(setsid sh ~/server >/dev/null 2>&1 &); until [ -e ~/fork.reached ]; do sleep 0.01; done"
		check := "echo >~/fork; until [ -e ~/forked ]; do sleep 0.01; done; " + stray("checker", "setsid", "")
		l.succeeds(l.Start(k.args(script, "--keep-background", "--verify", check)...), "--keep-background left")
		l.wantGone("checker")
		daemon := l.pidIn("daemon")
		if !proc.Alive(daemon) {
			l.Error("the daemon was stopped")
		}
		l.kill(daemon)
	})
}

func TestAChattyBackgroundChildDelaysNothing(t *testing.T) {
	l := newLab(t)
	id := l.With("DELEGATE_MAX_LOG_BYTES=10000").Start(command.args(`sh -c 'echo $$ >~/pid; while :; do echo chatter; done' & until [ -s ~/pid ]; do :; done`, "--keep-background")...)
	defer l.kill(l.pidIn("pid"))
	l.succeeds(id)
}

// nest starts an inner run that waits at a latch, and writes what `start` said.
func nest(inner latch, env string) string {
	return fmt.Sprintf(`%s delegate start -H exec -- sh -c '%s; echo inner' >~/inner; until [ -e "%s.reached" ]; do sleep 0.01; done`, env, inner, inner.path)
}

func (l lab) innerID() string {
	started, err := journal.ReadJSON[contracts.Started](l.home("inner"))
	l.must(err)
	return started.RunID
}

func TestANestedRunIsSparedAtANormalEnd(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		g := l.latch("go")
		outer := l.succeeds(l.Start(k.args(nest(g, ""))...), "nested runs left running")
		id := l.innerID()
		if !slices.Equal(outer.SparedRuns, []string{id}) {
			l.Errorf("spared %q, not %s", outer.SparedRuns, id)
		}
		l.wantState(id, contracts.Running)
		g.open()
		if inner := l.succeeds(id); contracts.Value(inner.CallerRunID) != outer.RunID {
			l.Errorf("caller_run_id is %v", inner.CallerRunID)
		}
	})
}

func TestANestedRunThatIsAdriftIsSparedToo(t *testing.T) {
	l := newLab(t)
	g := l.latch("go")
	l.succeeds(l.Start(agent.args(nest(g, "DELEGATE_FAILPOINT=launched"))...), "nested runs left running")
	g.open()
	if got := l.ends(l.innerID(), contracts.Abandoned, contracts.BySupervisorLost).Summary; got != "inner" {
		t.Errorf("recovered %q", got)
	}
}

func TestANestedRunThatHasEndedIsNoLeftover(t *testing.T) {
	l := newLab(t)
	result := l.succeeds(l.Start(command.args("delegate run -H exec -- true")...))
	if said := strings.Join(result.Provenance.Evidence, "\n"); strings.Contains(said, "processes:") || len(result.SparedRuns) > 0 {
		t.Errorf("evidence:\n%s", said)
	}
}

func TestANestedRunIsCancelledFirst(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"cancel", "timeout", "cancel adrift", "cancel across stores"} {
		t.Run(how, func(t *testing.T) {
			l := newLab(t)
			g, there := l.latch("go"), l
			if how == "cancel across stores" {
				there = l.with("DELEGATE_RUNS_DIR=" + l.home("runs"))
			}
			env := map[bool]string{true: "DELEGATE_RUNS_DIR=$HOME/runs"}[how == "cancel across stores"]
			script, primary := nest(g, env+" DELEGATE_FAILPOINT=")+"; until rm ~/hold; do sleep 0.01; done; : >~/ready; sleep 600", contracts.ByRelayAborted
			timeout := "600"
			if how == "timeout" {
				timeout, primary = "0.1", contracts.ByTimeout
			}
			id := l.With("DELEGATE_FAILPOINT=launched=hold", "DELEGATE_FAILPOINT_HOLD="+l.home("hold")).Start(agent.args(script, "--timeout", timeout)...)
			if how != "timeout" {
				l.UntilFile(l.home("ready"))
				if how == "cancel adrift" {
					l.killSupervisor(id)
				}
				l.Want(0, "cancel", id)
			}
			outer := l.ends(id, contracts.Abandoned, primary, "nested runs cancelled: exec-")
			there.wantState(l.innerID(), contracts.Done)
			// Its own supervisor saw it out, or the snapshot would be late.
			if inner := there.ends(l.innerID(), contracts.Abandoned, contracts.ByRelayAborted); !inner.CoverageComplete || inner.EndedAt.After(outer.EndedAt.Time) {
				t.Errorf("the inner run ended at %v with coverage %v, and the outer at %v", inner.EndedAt, inner.CoverageComplete, outer.EndedAt)
			}
		})
	}
}

func TestALingeringCLIIsJudgedByItsStream(t *testing.T) {
	l := newLab(t).with("DELEGATE_EXIT_GRACE=0.05")
	l.succeeds(l.Start("-H", "claude", "-t", "fake: linger", "--verify", "true"), "lingered: ", "`true` passed")
	l.succeeds(l.Start("-H", "codex", "-t", "fake: linger", "--keep-background"), "lingered: ")
	l.ends(l.Start("-H", "claude", "-t", "fake: linger\nfake: status failed"), contracts.Failed, contracts.BySelfReport, "lingered: ")
	// With no result block, more may be coming.
	l.ends(l.Start("-H", "claude", "-t", "fake: linger\nfake: noblock", "--timeout", "0.5"), contracts.Abandoned, contracts.ByTimeout)
}

func TestAnExitOutranksALimitThatIsNoticedLate(t *testing.T) {
	l := newLab(t)
	hold := l.home("hold")
	late := l.with("DELEGATE_EXIT_GRACE=0", "DELEGATE_FAILPOINT=launched=hold", "DELEGATE_FAILPOINT_HOLD="+hold)
	// Either could be noticed first, so one try would prove little.
	for range 8 {
		id := late.Start("-H", "claude", "-t", "fake: exit 7")
		l.UntilFile(hold)
		l.untilGone(l.process(id, contracts.ChildStarted))
		l.must(os.Remove(hold))
		l.ends(id, contracts.Failed, contracts.ByExitCode)
	}
}

func TestARunWhoseFolderIsRemovedStops(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		g := l.latch("go")
		id := l.Start(k.args(g.String())...)
		g.reached()
		supervisor := l.process(id, contracts.SupervisorStarted)
		l.must(os.Rename(l.Runs, l.home("trash")))
		l.untilGone(supervisor)
		l.Until("its processes have gone", func() bool { return len(l.marked(id)) == 0 })
		if journal.Exists(l.file(id, "")) {
			l.Error("the folder was made again")
		}
	})
}

func TestALostRunsCheckIsStoppedWhateverItsEnvironment(t *testing.T) {
	l := newLab(t)
	id := l.Start(agent.args(":", "--verify", fmt.Sprintf(`exec env -i /bin/sh -c 'echo $$ >"%s"; exec sleep 600'`, l.home("check")))...)
	check := l.pidIn("check")
	defer proc.Kill(check)
	l.killSupervisor(id)
	l.ends(id, contracts.Abandoned, contracts.BySupervisorLost, "processes: stopped")
	if proc.Alive(check) {
		t.Error("the check outlived its run")
	}
}

func TestWhatTheQuestionForAVersionLeavesIsStopped(t *testing.T) {
	l := newLab(t)
	g := l.latch("asked")
	l.Script(l.home("codex"), fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --version ] || exit 1\n%s\n%s\n", g, stray("updater", "setsid", "")))
	id := l.with("DELEGATE_BIN_CODEX=" + l.home("codex")).Start(agent.args(":")...)
	l.process(id, contracts.Swept)
	g.open()
	l.ends(id, contracts.Failed, contracts.ByExitCode)
	l.wantGone("updater")
}
