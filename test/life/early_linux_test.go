package life

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/journal"
	"delegate/test/rig"
)

// A sweep tells a nested run from a leftover by these, so a supervisor that was started ahead must come to show them.
func TestASupervisorShowsItsRunAndNotItsCallers(t *testing.T) {
	l := newLab(t)
	g := l.latch("go")
	id := l.With("DELEGATE_RUN_ID=exec-20260101000000-abcdef").Start(command.args("env >" + l.home("env") + "; " + g.String())...)
	g.reached()
	pid := l.process(id, contracts.SupervisorStarted).PID
	ours := slices.DeleteFunc(strings.Split(rig.Environ(pid), "\x00"), func(pair string) bool {
		return !strings.HasPrefix(pair, "DELEGATE_RUN_ID=") && !strings.HasPrefix(pair, "DELEGATE_SPARE")
	})
	l.Same("its tag", ours, []string{"DELEGATE_RUN_ID=" + id})
	l.Has(rig.Environ(pid), "\x00DELEGATE_RUNS_DIR="+l.Runs+"\x00")
	l.Same("its arguments", strings.TrimRight(l.Read(fmt.Sprintf("/proc/%d/cmdline", pid)), "\x00"), "delegate\x00__supervise\x00"+id)
	stderr, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/2", pid))
	l.Same("its stderr", stderr, l.file(id, journal.CrashLog))
	l.Same("the CLI has the blank", strings.Contains(l.Read(l.home("env")), "DELEGATE_SPARE"), false)
	g.open()
	l.succeeds(id)
}

func TestARefusedStartLeavesNoSupervisor(t *testing.T) {
	l := newLab(t)
	for _, args := range [][]string{{"start", "--no-such-flag"}, {"run", "-H", "exec"}} {
		l.Want(2, args...)
		l.Same("processes", len(l.Processes()), 0)
	}
}

// An import too many would put these behind the libraries again, and nothing else would show it.
func TestTheEarlyPackagesComeBeforeTheLibraries(t *testing.T) {
	order := newLab(t).With("GODEBUG=inittrace=1").Want(0, "version").Stderr
	before, _, found := strings.Cut(order, "init encoding/gob ")
	for _, name := range []string{"delegate/cmd/delegate/early", "delegate/supervisor/proc/gate"} {
		if !found || !strings.Contains(before, "init "+name+" ") {
			t.Errorf("%s is initialised late:\n%s", name, order)
		}
	}
}
