//go:build unix

package kube

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"delegate/contracts"
)

func TestWaitingUsesUpNoTimeout(t *testing.T) {
	l := newLab(t, "secret: "+secretName)
	l.limitPods(0)
	const timeout = 5 * time.Second
	id := l.there("sh echo done > work.txt", "--timeout", timeout.String())
	began := time.Now()
	l.untilQueued(id, "exceeded quota: "+quotaName)
	l.Has(l.Want(0, "list").Stdout, "queued")
	l.limitPods(1)
	l.untilQueued(id, `secret "`+secretName+`" not found`)
	time.Sleep(time.Until(began.Add(timeout)))
	l.putSecret("AGENT_KEY", "key")
	l.wantSuccess(id)
	l.untilNoJobs()
}

func TestCancelWithdrawsWhatIsQueued(t *testing.T) {
	l := newLab(t, withClaim)
	l.limitPods(0)
	id, flow := l.there("say never"), l.flow("say never")
	l.untilQueued(id, "exceeded quota")
	l.untilQueued(l.runOf(flow), "exceeded quota")
	l.Same("the cancel", l.Want(0, "cancel", id, "--json").Get("provenance"), contracts.ByRelayAborted)
	l.Same("the flow", l.Want(0, "cancel", flow, "--json").Get("status"), "abandoned")
	l.untilNoJobs()
	// There is still no room for a pod, and none is needed.
	l.pruneAll()
}

func TestABadImageFailsAtOnce(t *testing.T) {
	l := newLab(t)
	for cause, keys := range map[string][]string{
		"InvalidImageName":  {"image: localhost/UPPER:::1"},
		"ErrImageNeverPull": {"image: localhost/absent:1", "template: {spec: {containers: [{name: delegate, imagePullPolicy: Never}]}}"},
	} {
		l.configure(keys...)
		result := l.Collect(l.there("say never"))
		l.Same("the cause", result.Provenance.Primary, contracts.BySpawnError)
		l.Has(result.StatusReason, cause)
	}
	l.untilNoJobs()
}

func TestWhatHomeLacksIsNamedAndNothingIsMade(t *testing.T) {
	l := newLab(t, withClaim)
	bare := t.TempDir()
	for _, program := range []string{"git", "sh"} {
		path, _ := exec.LookPath(program)
		l.Same("the link", os.Symlink(path, filepath.Join(bare, program)), nil)
	}
	l.Has(l.With("PATH="+bare).Want(2, task("say never")...).Stderr, "kubectl", "PATH")

	l.configure("image: "+l.image(), "context: absent")
	l.Has(l.Want(2, task("say never")...).Stderr, "context", "absent")
	l.configure("image: "+l.image(), "claim: absent")
	l.Has(l.Want(2, task("say never")...).Stderr, "claim", "absent")
	l.configure("image: " + l.image())
	l.deny("create", "pods/exec")
	l.Has(l.Want(2, task("say never")...).Stderr, "pods/exec", "role.yaml")
	l.wantNothingMade()
}
