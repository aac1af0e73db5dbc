package life

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/test/rig"
)

func TestRecoveryWaitsForTheLastOfACommandsOutput(t *testing.T) {
	l := newLab(t)
	g := l.latch("go")
	id := l.Start(command.args(g.String())...)
	g.reached()
	supervisor := l.process(id, contracts.SupervisorStarted)
	// A stopped standby stands for one that a busy machine has not got round to.
	var standby contracts.Process
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", supervisor.PID))
	for _, thread := range threads {
		for _, word := range strings.Fields(l.Read(thread)) {
			if argv, _ := os.ReadFile("/proc/" + word + "/cmdline"); strings.Contains(string(argv), "delegate-standby") {
				l.Write(l.home("standby"), word)
				standby = l.pidIn("standby")
			}
		}
	}
	if standby.PID == 0 {
		t.Skip("this kernel does not list a process's children")
	}
	// Its group is orphaned by the kill, and would get SIGHUP if it were stopped before.
	l.killSupervisor(id)
	l.Until("the standby copies", func() bool { return l.Read(fmt.Sprintf("/proc/%d/comm", standby.PID)) == "cat\n" })
	l.must(syscall.Kill(standby.PID, syscall.SIGSTOP))
	g.open()
	l.UntilStatus(id, "state", "lost")
	var resume sync.WaitGroup
	resume.Go(func() {
		rig.Eventually(rig.Patience, func() bool { return len(l.entries(id, contracts.Swept)) > 0 })
		// A collector that does not wait has finished by then.
		rig.Eventually(200*time.Millisecond, func() bool { return journal.Exists(l.file(id, journal.ResultFile)) })
		_ = syscall.Kill(standby.PID, syscall.SIGCONT)
	})
	defer resume.Wait()
	if got := l.Collect(id).Summary; got != answer {
		t.Errorf("recovered %q", got)
	}
}

func TestACommandSurvivesAKillOfItsSupervisorsGroup(t *testing.T) {
	l := newLab(t)
	g := l.latch("go")
	id := l.Start(command.args(g.String())...)
	g.reached()
	l.must(syscall.Kill(-l.process(id, contracts.SupervisorStarted).PID, syscall.SIGKILL))
	l.UntilStatus(id, "state", "adrift")
	g.open()
	if got := l.Collect(id).Summary; got != answer {
		t.Errorf("recovered %q", got)
	}
}

func TestAGitThatOutlivesItsSupervisorBringsNoSpaceBack(t *testing.T) {
	l := newLab(t)
	g := l.latch("go")
	slow := l.Write(l.home("bin/git"), fmt.Sprintf("#!/bin/sh\ncase $* in *'worktree add'*) echo $$ >~/git; %s; esac\n", g)+
		`PATH=${PATH#*:} exec git "$@"`)
	l.must(os.Chmod(slow, 0o700))
	id := l.With("PATH=" + filepath.Dir(slow) + ":" + os.Getenv("PATH")).Start(command.args(":", "--space")...)
	git := l.pidIn("git")
	l.killSupervisor(id)
	// The next maker sweeps the half-made space away.
	l.succeeds(l.Start(command.args(":", "--space")...))
	if proc.Alive(git) {
		t.Error("git may yet add the worktree")
	}
	l.Collect(id)
}
