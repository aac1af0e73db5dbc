//go:build unix

package kube

import (
	"testing"

	"delegate/contracts"
)

func (l *lab) wantCutOff(id string, by contracts.Primary) {
	l.T.Helper()
	result := l.Collect(id)
	l.Same("the cause ("+result.StatusReason+")", result.Provenance.Primary, by)
	if result.Status == "successful" {
		l.T.Fatalf("a run that was cut off is successful: %s", result.StatusReason)
	}
}

func TestAPodIsDeletedWhileHomeSleeps(t *testing.T) {
	eitherWay(t, func(l *lab, claim bool) {
		id := l.there(l.held())
		l.untilHeld(id)
		l.deletePod(id, asleep)
		l.wantCutOff(id, contracts.ByPodDeleted)
		if claim {
			l.Same("the partial patch", l.patched(id), `["half.txt"]`)
		} else {
			// Work that is lost must not pass for a run that changed nothing.
			l.Has(l.Want(2, "diff", id).Stderr, "went with the pod")
			l.Want(2, "apply", id, "--force")
		}
		l.untilNoJobs()
	})
}

func TestHomeSavesTheWorkOfAPodThatIsGoing(t *testing.T) {
	l := newLab(t)
	id := l.there(l.held())
	l.untilHeld(id)
	wait := l.Background("wait", id)
	l.deletePod(id, awake)
	l.Same("the wait", wait().Code, 1)
	l.wantCutOff(id, contracts.ByPodDeleted)
	l.Same("the partial patch", l.patched(id), `["half.txt"]`)
	l.untilNoJobs()
}

func TestAnEvictionIsNamed(t *testing.T) {
	l := newLab(t, withClaim)
	id := l.there(l.held())
	l.untilHeld(id)
	l.evictPod(id)
	l.wantCutOff(id, contracts.ByEvicted)
	l.Same("the partial patch", l.patched(id), `["half.txt"]`)
	l.untilNoJobs()
}

// growSignal is the file on which a real cluster's run goes on to a check that takes more memory than its pod may.
const growSignal = "grow"

func TestALackOfMemoryIsNamed(t *testing.T) {
	l := newLab(t, withClaim, "memory: 256Mi")
	id := l.there("sh echo half > half.txt\nsh true held\nawait "+l.scratch()+"/"+growSignal,
		"--verify", "dd if=/dev/zero of=/dev/null bs=512M count=1")
	l.untilHeld(id)
	l.exhaustMemory(id)
	l.wantCutOff(id, contracts.ByOutOfMemory)
	l.Same("the partial patch", l.patched(id), `["half.txt"]`)
	l.untilNoJobs()
}

func TestAFlowGoesOnAfterADeletedPod(t *testing.T) {
	eitherWay(t, func(l *lab, claim bool) {
		// Only an attempt that finds the first one's work comes to an end.
		flow := l.flow("eval test -e half.txt || { touch half.txt; echo sh true held; echo hang; }\nsh touch whole.txt")
		first := l.runOf(flow)
		l.untilHeld(first)
		l.deletePod(first, awake)
		l.Want(0, "wait", flow)
		attempts := l.Want(0, "collect", flow, "--json").Get("tasks.0.attempts")
		l.Same("the attempts", attempts.Get("#.resumed|@ugly"), map[bool]string{true: "[false,true]", false: "[false,false]"}[claim])
		l.wantCutOff(first, contracts.ByPodDeleted)
		l.Has(l.patched(flow), "half.txt")
		l.untilNoJobs()
	})
}
