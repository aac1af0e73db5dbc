package life

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
)

func TestLimitsHoldWithNobodyWatching(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		for flag, primary := range map[string]contracts.Primary{"--timeout": contracts.ByTimeout, "--idle-timeout": contracts.ByIdleTimeout} {
			id := l.with("DELEGATE_FAILPOINT=launched").Start(k.args("echo begun; sleep 600", flag, "0.3")...)
			l.UntilFile(l.file(id, journal.ResultFile))
			l.ends(id, contracts.Abandoned, primary, "supervisor_lost")
			l.audit(id)
		}
	})
}

func TestOutputKeepsAnAdriftRunFromIdling(t *testing.T) {
	l := newLab(t)
	id := l.with("DELEGATE_FAILPOINT=launched").Start(command.args("for i in $(seq 15); do echo $i; sleep 0.1; done", "--idle-timeout", "1.2")...)
	if got := l.ends(id, contracts.Abandoned, contracts.BySupervisorLost).Summary; !strings.HasSuffix(got, answer) {
		t.Errorf("it got as far as %q", got)
	}
}

func TestAHelperDoesNotKeepARunAdrift(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		id, g := l.adrift(k, "{ sleep 600 >/dev/null 2>&1 & echo $! >~/helper; }", ":")
		helper := l.pidIn("helper")
		g.open()
		l.untilGone(helper)
		l.ends(id, contracts.Abandoned, contracts.BySupervisorLost)
		l.audit(id)
	})
}

func TestAHelperOfACrashedAgentIsNoTimeout(t *testing.T) {
	l := newLab(t)
	id := l.with("DELEGATE_FAILPOINT=launched", "DELEGATE_EXIT_GRACE=0.3").Start(agent.args("sleep 600 >/dev/null 2>&1 & kill -9 $PPID")...)
	l.ends(id, contracts.Abandoned, contracts.BySupervisorLost)
	l.audit(id)
}

func TestRemovingAnAdriftRunsFolderStopsIt(t *testing.T) {
	l := newLab(t)
	id, _ := l.adrift(agent, ":", ":")
	cli := l.process(id, contracts.ChildStarted)
	l.Until("it is gone", func() bool { return os.RemoveAll(l.file(id, "")) == nil })
	l.untilGone(cli)
}

func TestAnAdriftRunsSpoolIsFreed(t *testing.T) {
	l := newLab(t)
	l.Write(l.home("lines"), strings.Repeat(strings.Repeat("x", 999)+"\n", 1000))
	end := l.latch("end")
	id, g := l.with("DELEGATE_MAX_LOG_BYTES=10000", "DELEGATE_LOG_TAIL_BYTES=10000").adrift(command, ":", fmt.Sprintf("for i in $(seq 5); do cat ~/lines; done; %s", end))
	g.open()
	end.reached()
	l.Until("the spool is freed", func() bool {
		info, err := os.Stat(l.file(id, journal.StdoutSpool))
		return err == nil && info.Size() == 5e6 && disk.Used(info) < 1e6
	})
	end.open()
	result := l.ends(id, contracts.Abandoned, contracts.BySupervisorLost)
	log := l.Read(result.Artifacts.Stdout)
	if kept := int64(strings.Count(log, "x\n")); kept+contracts.Value(result.RecordsDropped) != 5000 || !strings.HasSuffix(log, answer+"\n") {
		t.Errorf("%d records kept and %d dropped, of 5000", kept, contracts.Value(result.RecordsDropped))
	}
}

func TestAnAdriftRunThatOutrunsItsReaderIsStopped(t *testing.T) {
	l := newLab(t)
	id, _ := l.with("DELEGATE_MAX_LOG_BYTES=10000").adrift(agent, ":", ":")
	spool, err := os.OpenFile(l.file(id, journal.StderrSpool), os.O_WRONLY, 0)
	l.must(err)
	defer spool.Close()
	// Blocks past the end take the disk at once, and there is nothing to read.
	const keepSize = 1
	if _, err = spool.WriteString("x"); err != nil || syscall.Fallocate(int(spool.Fd()), keepSize, 0, 520<<20) != nil {
		l.Want(0, "cancel", id)
		t.Skip("cannot reserve disk space here")
	}
	l.UntilFile(l.file(id, journal.ResultFile))
	l.ends(id, contracts.Failed, contracts.ByOutputOverflow)
}

func TestASchedulerOutlastsAFullDisk(t *testing.T) {
	l := newLab(t).smallDisk()
	g := l.latch("go")
	l.Write(l.home("first"), g.String())
	plan := l.Write(l.home("plan.yaml"), fmt.Sprintf("tasks: {a: {argv: [sh, %q]}, b: {argv: 'true', needs: a}}", l.home("first")))
	id := l.Want(0, "flow", "start", plan, "--live").Get("flow_id").String()
	g.reached()
	folder := journal.Store(l.Runs).Folder(id)
	// The journal's last page has room, so the dispatch is recorded and its run cannot be made.
	lock, err := journal.Acquire(t.Context(), folder.Path("state.lock"))
	l.must(err)
	g.open()
	l.Until("the first run has ended", func() bool {
		results, _ := filepath.Glob(l.file("exec-*", journal.ResultFile))
		return len(results) > 0
	})
	filler := l.Runs + "/filler"
	_ = os.WriteFile(filler, make([]byte, 4<<20), 0o600)
	lock.Release()
	l.Until("it has failed more often than a task may", func() bool {
		return strings.Count(l.Read(folder.Path(journal.JournalFile)), `"shortage":true`) > 3 || len(l.Read(folder.Path(journal.JournalFile)))%4096 == 0
	})
	l.must(os.Remove(filler))
	l.Want(0, "wait", id, "--timeout", "60")
}
