//go:build unix

package kube

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/test/rig"
)

func TestABacklogLandsThroughAQuota(t *testing.T) {
	l := newLab(t, withClaim)
	items, room := 3, 2
	if realCluster {
		items, room = 20, 5
	}
	l.limitPods(room)
	var backlog strings.Builder
	for i := range items {
		fmt.Fprintf(&backlog, "- [ ] Item %d\n  %s\n", i, prompt(fmt.Sprintf("sh echo %d > item-%[1]d.txt", i)))
	}
	calls, _ := l.spy()
	flow := l.Want(0, "work", "--backlog", l.Write(filepath.Join(l.Root, "TODO.md"), backlog.String()), "--on", "fleet", "-H", "claude",
		"-j", "50", "--verify", "ls item-*.txt", "--prove=false", "--land", "--detach", "--json").Get("flow_id").Str
	// The Job controller backs off by up to a minute each time that the quota refuses a pod.
	var out rig.Output
	rig.Eventually(10*time.Minute, func() bool { out = l.Run("collect", flow, "--json", "--wait", "60"); return out.Code != 3 })
	l.Same("the items of "+out.String(), out.Get(`items.#(state=="landed")#|#`), items)
	l.Same("the attempts", out.Get("tasks.#.attempts|@flatten|#"), items)
	for i := range items {
		l.Same("what landed", l.Git("show", fmt.Sprintf("main:item-%d.txt", i)), i)
	}
	if watches := strings.Count(l.Read(calls), "--watch"); watches == 0 || watches >= items {
		t.Errorf("%d watches for %d Jobs:\n%s", watches, items, l.Read(calls))
	}
	l.pruneAll()
}

// killHome ends every process at home, as a power cut does.
func (l *lab) killHome() {
	l.T.Helper()
	killed := 0
	l.Until("home is dead", func() bool {
		before := killed
		for _, pid := range l.Processes() {
			if env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); bytes.Contains(env, []byte("DELEGATE_RUNS_DIR="+l.Runs+"\x00")) {
				_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just ended.
				killed++
			}
		}
		return killed == before
	})
	if killed == 0 {
		l.T.Skip("there is no /proc to find home's processes in")
	}
}

func TestHomeIsKilledAndResumed(t *testing.T) {
	l := newLab(t)
	flow := l.flow(l.held())
	run := l.runOf(flow)
	l.untilHeld(run)
	l.killHome()
	l.letGo(run)
	l.Want(0, "flow", "resume", flow)
	l.Want(0, "wait", flow)
	l.Same("the attempts", l.Want(0, "collect", flow, "--json").Get("tasks.0.attempts.#.run_id|@ugly"), `["`+run+`"]`)
	l.Want(0, "apply", flow)
	l.Same("the work of one launch", l.Read("half.txt")+l.Read("whole.txt"), "half\nwhole\n")
	l.pruneAll()
}

func TestCancellingAFlowStopsItsPods(t *testing.T) {
	l := newLab(t, withClaim)
	flow := l.flow(l.held())
	run := l.runOf(flow)
	l.untilHeld(run)
	l.Want(0, "cancel", flow)
	l.Same("its run", l.Collect(run).Provenance.Primary, contracts.ByRelayAborted)
	l.untilNoJobs()
}

func TestAQuestionComesHomeAndItsAnswerGoesBack(t *testing.T) {
	l := newLab(t)
	flow := l.flow("sh delegate ask --question Which --options x,y --wait 100 > answer.json", "questions: true")
	question := l.Want(4, "collect", flow, "--wait", "60", "--json").Get("questions.0.id").Str
	l.Want(0, "reply", question, "--body", "y")
	l.Want(0, "wait", flow)
	l.Has(l.Want(0, "diff", flow).Stdout, `"answer": "y"`)
	l.untilNoJobs()
}
