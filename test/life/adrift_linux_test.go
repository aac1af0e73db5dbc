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
