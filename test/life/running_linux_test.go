package life

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
)

func TestAProcessThatCannotBeStoppedIsNamedAndNotWaitedFor(t *testing.T) {
	l := newLab(t)
	g := l.latch("go")
	id := l.Start(agent.args(fmt.Sprintf("%s; %s", stray("stuck", "setsid", ""), g))...)
	g.reached()
	// A tracer can hold a process at its exit, as a dead mount would. Only the
	// tracing thread can let it go.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	stuck := l.pidIn("stuck")
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(stuck.PID), 0, unix.PTRACE_O_TRACEEXIT, 0, 0); errno != 0 {
		l.Want(0, "cancel", id)
		t.Skipf("this user may not trace it: %v", errno)
	}
	defer func() { _ = unix.PtraceDetach(stuck.PID) }()
	g.open()
	l.succeeds(id, "could not stop ", fmt.Sprintf("(pid %d)", stuck.PID))
}

func TestTheSnapshotFollowsTheLastWords(t *testing.T) {
	l := newLab(t)
	script := `(setsid sh -c 'trap "sleep 0.1; echo 1 >last.txt; exit" TERM; echo $$ >~/pid; sleep 600 & wait' >/dev/null 2>&1 &); until [ -s ~/pid ]; do sleep 0.01; done`
	// The trap's own sleep is stopped too, or it is not; the file is written either way.
	if result := l.succeeds(l.Start(agent.args(script)...)); !slices.Equal(result.DirtyPathsChanged, []string{"last.txt"}) {
		t.Errorf("delta %q", result.DirtyPathsChanged)
	}
}

// Each process of the chain is gone before the process table can be read, so it
// is an inherited lock that shows whether one is left.
func TestAProcessThatKeepsForkingIsStopped(t *testing.T) {
	l := newLab(t)
	hop := l.Write(l.home("hop"), `[ -e ~/hop ] && { echo >>~/hops; setsid sh ~/hop & }`)
	defer os.Remove(hop)
	l.succeeds(l.Start(agent.args(`exec 9>~/lock; flock 9; sh ~/hop >/dev/null 2>&1; until [ $(wc -l <~/hops) -gt 5 ]; do sleep 0.01; done`)...))
	if journal.Held(l.home("lock")) {
		t.Error("it is still going")
	}
}

func TestSignalsToTheSupervisorCancel(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			l := newLab(t)
			g := l.latch("go")
			id := l.Start(agent.args(g.String())...)
			g.reached()
			l.must(syscall.Kill(l.process(id, contracts.SupervisorStarted).PID, signal))
			l.ends(id, contracts.Abandoned, contracts.ByRelayAborted, proc.SignalName(signal))
			l.audit(id)
		})
	}
}

func TestABackgroundChildThatHoldsStdoutDelaysNothing(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		g := l.latch("go")
		stdout := map[kind]string{agent: "/proc/$PPID/fd/1", command: "/dev/stdout"}[k]
		script := fmt.Sprintf(`exec 3>>%s; (%s; echo more && echo >~/wrote) >&3 2>&3 &`, stdout, g)
		l.succeeds(l.Start(k.args(script, "--keep-background")...))
		// It can still write, with the run long over.
		g.open()
		l.UntilFile(l.home("wrote"))
	})
}

// An agent that waits for its daemon to end must not be shown a zombie.
func TestOrphansAreReaped(t *testing.T) {
	l := newLab(t)
	// Asked for its version, this CLI leaves an orphan in the supervisor's own session.
	cli := l.Write(l.home("cli"), "#!/bin/sh\n[ $1 = --version ] && { sleep 600 & echo 1.0; exit; }\nexec fakecli \"$@\"\n")
	l.must(syscall.Chmod(cli, 0o700))
	script := `until grep -q harness_version $DELEGATE_RUNS_DIR/$DELEGATE_RUN_ID/journal.jsonl; do sleep 0.01; done; ` +
		stray("daemon", "setsid", "") + `; while kill $(cat ~/daemon); do sleep 0.01; done`
	l.succeeds(l.With("DELEGATE_BIN_CODEX=" + cli).Start(agent.args(script, "--timeout", "20")...))
}
