//go:build !kube && unix

package kube

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"delegate/test/fakekube"
)

// These are the faults that a real cluster does not have on demand.

func (l *lab) cluster() *fakekube.Cluster { return l.namespace.(*standin).Cluster }

// counted is a task that notes each launch outside its pod, so that one in a second pod shows too.
func (l *lab) counted() string {
	return "sh echo once >> " + l.scratch() + "/launches\nsh echo whole > whole.txt"
}

// wantDoneOnce waits for a run or a flow of that task, and takes its work.
func (l *lab) wantDoneOnce(id string) {
	l.T.Helper()
	l.Want(0, "wait", id)
	l.Want(0, "apply", id)
	l.Same("the launches and the work", l.Read(l.scratch()+"/launches")+l.Read("whole.txt"), "once\nwhole\n")
}

func (l *lab) untilHomeIsIdle() {
	l.T.Helper()
	l.Until("no process is left at home", func() bool { return len(l.Processes()) == 0 })
}

func TestAnAPIThatIsAwayDecidesNothing(t *testing.T) {
	l := newLab(t)
	run := l.there(l.held() + "\n" + l.counted())
	l.untilHeld(run)
	wait := l.Background("wait", run)
	l.Until("it is watched", func() bool { return l.cluster().Watches() == 1 })
	l.cluster().GoAway()
	l.Has(l.UntilStatus(run, "state", "unreachable").Get("why").Str, "was refused")
	l.letGo(run)
	l.UntilFile(l.scratch() + "/launches")
	l.Want(6, "collect", run)
	l.cluster().ComeBack()
	l.Same("the wait", wait().Code, 0)
	l.wantDoneOnce(run)
	l.untilNoJobs()
}

func TestAnUnsentAttemptLeavesAClusterThatIsAway(t *testing.T) {
	l := newLab(t)
	entry := "{kubernetes: {image: " + l.image() + "}}"
	l.Write(filepath.Join(l.Home, ".config/delegate/config.yaml"), "version: 1\nhosts: {fleet: "+entry+", other: "+entry+"}\n")
	l.limitPods(0)
	// The timeout also bounds how long the first connection is tried for.
	plan := "objective: Test\nharness: claude\ntasks: {a: {host: [fleet, other], retries: 0, timeout: 1s, prompt: Work}}\n"
	flow := l.Want(0, "flow", "start", l.Write(filepath.Join(l.Root, "plan.yaml"), plan), "--live").Get("flow_id").Str
	first := l.runOf(flow)
	l.Until("it has a Job", func() bool { return len(l.jobs()) == 1 })
	l.cluster().GoAway()
	l.Until("it has moved", func() bool { return l.runOf(flow) != first })
	// The last host is waited for.
	l.Same("its host", l.UntilStatus(l.runOf(flow), "state", "unreachable").Get("host").Str, "other")
	l.cluster().ComeBack()
	l.Want(0, "cancel", flow)
}

func TestWorkThatWasGivenUpStaysOnTheClaimUntilItIsDiscarded(t *testing.T) {
	l := newLab(t, withClaim)
	run := l.there(l.held())
	l.untilHeld(run)
	l.exhaustMemory(run)
	l.cluster().GoAway()
	l.Want(0, "cancel", run, "--force")
	l.cluster().ComeBack()
	l.Has(l.Want(0, "prune", "--keep", "0", "--yes").Stdout, "delegate discard "+run+" --force")
	l.untilNoJobs()
	l.Want(0, "discard", run, "--force")
	l.pruneAll()
}

func TestASilentAPIHangsNoShortWait(t *testing.T) {
	l := newLab(t)
	run := l.there(l.held() + "\n" + l.counted())
	l.untilHeld(run)
	l.cluster().FallSilent()
	l.Want(3, "collect", run, "--wait", "1")
	l.untilHomeIsIdle()
	l.cluster().ComeBack()
	l.letGo(run)
	l.wantDoneOnce(run)
}

func TestWhatHappensBetweenTwoWatchesIsSeen(t *testing.T) {
	l := newLab(t)
	flow := l.flow(l.held() + "\n" + l.counted())
	run := l.runOf(flow)
	l.untilHeld(run)
	l.Until("it is watched", func() bool { return l.cluster().Watches() == 1 })
	l.cluster().EndWatches()
	l.letGo(run)
	// No command asks meanwhile, so it is the scheduler that has seen it.
	l.untilNoJobs()
	l.wantDoneOnce(flow)
}

func TestALostReplyMakesNoSecondJob(t *testing.T) {
	l := newLab(t)
	l.cluster().LoseReply()
	l.Has(l.Want(6, task(l.counted())...).Stderr, "nothing was started")
	l.untilNoJobs()
	l.wantNothingMade()

	// A flow asks again.
	l.cluster().LoseReply()
	flow := l.flow(l.counted())
	l.wantDoneOnce(flow)
	l.untilNoJobs()
	counts := l.cluster().Counts()
	l.Same("the lost replies, and the Jobs made for both", []int{counts.Faults, len(counts.Jobs), counts.Jobs[l.runOf(flow)]}, []int{2, 2, 1})
}

func TestACutExecIsTriedAgain(t *testing.T) {
	t.Parallel()
	const size = 200_000
	for name, toPod := range map[string]bool{"in the send": true, "in the fetch": false} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			noise := make([]byte, size)
			_, _ = rand.Read(noise) // It never fails.
			l.Write("there", string(noise))
			l.cluster().CutExec(fakekube.Cut{ToPod: toPod, After: size / 2})
			run := l.there(l.counted() + "\nsh cp there back")
			l.wantDoneOnce(run)
			l.Same("the cuts, and that the file came back whole", []any{l.cluster().Counts().Faults, l.Read("back") == string(noise)}, []any{1, true})
			l.untilNoJobs()
		})
	}
}

func TestHomeIsKilledAtEachStep(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"remote_created", "remote_sending", "remote_sent", "remote_fetched", "remote_deleting_job"} {
		t.Run(point, func(t *testing.T) {
			l := newLab(t)
			trace := filepath.Join(l.Root, "trace")
			doomed := &lab{l.With("DELEGATE_FAILPOINT="+point, "DELEGATE_FAILPOINT_TRACE="+trace), l.namespace}
			flow := doomed.flow(l.counted())
			l.untilHomeIsIdle()
			l.Has(l.Read(trace), "__flow "+point+"#1")
			// A dying process loses its variables before its locks.
			l.UntilStatus(flow, "state", "lost")
			l.Want(0, "flow", "resume", flow)
			l.wantDoneOnce(flow)
			l.untilNoJobs()
		})
	}
}

func TestAFlowHasOneWatchWhichGoesWithItsScheduler(t *testing.T) {
	l := newLab(t)
	l.limitPods(0)
	const tasks = 6
	plan := fmt.Sprintf("harness: claude\nconcurrency: %d\ntasks:\n", tasks)
	for i := range tasks {
		plan += fmt.Sprintf("  t%d: {host: fleet, prompt: Wait}\n", i)
	}
	flow := l.Want(0, "flow", "start", l.Write(filepath.Join(l.Root, "plan.yaml"), plan), "--live").Get("flow_id").Str
	l.Until("all are queued", func() bool { return strings.Count(l.Want(0, "list", "--json").Stdout, "exceeded quota") == tasks })
	counts := l.cluster().Counts()
	l.Same("the Jobs, watches and execs", []int{len(l.jobs()), counts.Calls["watch"], counts.Calls["exec"]}, []int{tasks, 1, 0})

	// Only the scheduler is killed. Nothing changes in the cluster, so kubectl would never notice by itself.
	killed := 0
	for _, pid := range l.Processes() {
		if argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(argv), "\x00__flow\x00") {
			l.Same("the kill", syscall.Kill(pid, syscall.SIGKILL), nil)
			killed++
		}
	}
	l.Same("the schedulers", killed, 1)
	l.untilHomeIsIdle()
	l.Want(0, "cancel", flow)
	l.untilNoJobs()
}

func TestAQuotaOnJobsQueuesARun(t *testing.T) {
	l := newLab(t)
	l.cluster().LimitJobs(1)
	l.addStrangersJob("theirs")
	run := l.there(l.counted())
	l.untilQueued(run, "count/jobs.batch")
	l.cluster().LimitJobs(2)
	l.wantDoneOnce(run)
	l.untilNoJobs("theirs")
}
