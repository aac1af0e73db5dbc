//go:build !race

// These move more bytes than the race detector can watch in good time, so
// `make test RACE=1` runs TestFlood… without it.

package life

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"delegate/contracts"
	"delegate/journal"
)

func TestFloodInOneLinePassesInBoundedMemory(t *testing.T) {
	l := newLab(t)
	const length = 200 << 20
	g := l.latch("go")
	id := l.Start(agent.args(fmt.Sprintf(`{ head -c %d /dev/zero | tr '\0' x; echo; } >>/proc/$PPID/fd/1; %s`, length, g))...)
	g.reached()
	l.Until("the supervisor has read it", func() bool {
		progress, _ := journal.ReadJSON[contracts.Progress](l.file(id, journal.ProgressFile))
		return progress.StdoutBytes > length
	})
	_, peak, _ := strings.Cut(l.Read(fmt.Sprintf("/proc/%d/status", l.process(id, contracts.SupervisorStarted).PID)), "VmHWM:")
	var kilobytes int
	if _, err := fmt.Sscan(peak, &kilobytes); err != nil || kilobytes<<10 > length/3 {
		t.Errorf("the supervisor took %d kB (%v)", kilobytes, err)
	}
	g.open()
	if result := l.succeeds(id, "1 line(s) over 16 MiB"); result.Summary != answer || contracts.Value(result.RecordsDropped) != 1 {
		t.Errorf("summary %q, %d dropped", result.Summary, contracts.Value(result.RecordsDropped))
	}
}

func TestFloodThatGetsFarAheadIsStopped(t *testing.T) {
	l := newLab(t)
	// A hole gets it there at once, and takes no disk.
	id := l.Start(agent.args(`truncate -s +2100M /proc/$PPID/fd/1; sleep 600`)...)
	if result := l.ends(id, contracts.Failed, contracts.ByOutputOverflow); !strings.Contains(result.StatusReason, "2 GiB") {
		t.Errorf("the reason is %q", result.StatusReason)
	}
	l.audit(id)
}

// The answer comes first and the flood after it, so that only the checkpoint holds it.
func TestFloodIsRecoveredAfterTheSpoolWasFreed(t *testing.T) {
	l := newLab(t)
	g := l.latch("go")
	l.Write(l.home("events"), strings.Repeat(`{"type":"item.updated","item":{"type":"todo_list","text":"`+strings.Repeat("x", 940)+"\"}}\n", 1000))
	task := fmt.Sprintf(`fake: sh printf '{"type":"item.completed","item":{"type":"agent_message","text":"early %%s"}}\n' $SERVICE_TOKEN >>/proc/$PPID/fd/1
fake: sh for i in $(seq 80); do cat ~/events; done >>/proc/$PPID/fd/1; %s
fake: raw {"type":"turn.completed","usage":{"input_tokens":7,"output_tokens":2}}
fake: sh kill $PPID`, g)
	id := l.With("SERVICE_TOKEN="+secret, "DELEGATE_MAX_LOG_BYTES=100000", "DELEGATE_LOG_TAIL_BYTES=10000", "DELEGATE_FAILPOINT=freed").Start("-H", "codex", "-t", task)
	g.reached()
	l.UntilStatus(id, "state", "adrift")
	var spool syscall.Stat_t
	l.must(syscall.Stat(l.file(id, journal.StdoutSpool), &spool))
	if spool.Blocks*512 > spool.Size/2 {
		t.Errorf("the spool takes %d bytes of disk for its %d", spool.Blocks*512, spool.Size)
	}
	g.open()
	result := l.ends(id, contracts.Abandoned, contracts.BySupervisorLost)
	if !strings.HasPrefix(result.Summary, "early [") || result.Tokens.Total != 9 || result.SessionID == nil {
		t.Errorf("recovered %q, %+v and the session %v", result.Summary, result.Tokens, result.SessionID)
	}
	kept := int64(strings.Count(l.Read(result.Artifacts.Stdout), "todo_list"))
	if dropped := contracts.Value(result.RecordsDropped); kept+dropped != 80_000 {
		t.Errorf("%d records kept and %d dropped, of 80000", kept, dropped)
	}
	l.wantNoSecret(id)
	l.audit(id)
}
