package remote

import (
	"strings"
	"testing"
)

const manual = "../../docs/guide.md#Other hosts"

func TestTheManualsRun(t *testing.T) {
	l := newLab(t)
	l.Write("Makefile", "test:\n\t@true\n")
	script := strings.ReplaceAll(l.Examples(manual, "sh")[0], "a1b2c3", "$(delegate list | cut -d ' ' -f 1 | cut -d - -f 3)")
	if out := l.Shell(script); out.Code != 0 {
		t.Fatal(out)
	}
	l.Same("the host's run", l.host.Want(0, "list", "--json").Get("#.status"), `["successful"]`)
}

func TestTheManualsPlan(t *testing.T) {
	l := newLab(t)
	l.Write("plan.yaml", l.Examples(manual, "yaml")[0])
	flow := l.Want(0, "flow", "run", "plan.yaml", "--live", "--json")
	l.Same("the hosts", flow.Get("[tasks.0.attempts.0.host,tasks.1.state]"), `["build","completed"]`)
}
