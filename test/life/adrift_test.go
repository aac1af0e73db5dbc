//go:build linux || windows

package life

import (
	"os"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/journal"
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
