package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/contracts/host"
)

// fleet is a flow of like tasks on some hosts, which a test steps through.
type fleet struct {
	*State
	t    *testing.T
	now  time.Time
	runs int
}

func newFleet(t *testing.T, tasks int, on string, change func(*contracts.Plan)) *fleet {
	plan := contracts.Plan{Workspace: contracts.Isolated, Concurrency: 50, Config: &contracts.Config{Hosts: map[string]host.Entry{
		"one": {SSH: "x", Limit: 1}, "two": {SSH: "x", Limit: 2},
		"kept": {Kubernetes: &host.Kubernetes{Claim: "state"}}, "bare": {Kubernetes: &host.Kubernetes{}},
	}}}
	for i := range tasks {
		agents := []contracts.Agent{{Harness: "claude", Prompt: "x"}}
		plan.Tasks = append(plan.Tasks, contracts.Task{Name: fmt.Sprint("t", i), Host: on, Agents: agents})
	}
	if change != nil {
		change(&plan)
	}
	f := &fleet{State: New(&contracts.FlowMeta{Format: contracts.HostsFlowFormat, FlowID: "flow-1-a1b2c3", Plan: plan}), t: t, now: noon}
	f.Scheduler = &Scheduler{Installed: func(string) bool { return true }}
	return f
}

// starts takes the steps that are due, and holds the attempts that they start to a list.
func (f *fleet) starts(want string) {
	f.t.Helper()
	var got []string
	for e := Next(f.State, f.now).Entry; e != nil; e = Next(f.State, f.now).Entry {
		if d := e.Dispatch; d != nil {
			f.runs++
			d.RunID = fmt.Sprint(f.runs)
			kept := map[[2]bool]string{{true, true}: "+session", {true, false}: "+patch"}[[2]bool{d.InPlace, d.Resumed}]
			got = append(got, e.Task+"@"+d.Host+kept)
		}
		e.T.Time = f.now
		f.Apply(*e)
	}
	if strings.Join(got, " ") != want {
		f.t.Fatalf("started %q, want %q", got, want)
	}
}

// ends gives a task's live attempt a result, which is a success if there is no primary.
func (f *fleet) ends(task string, primary contracts.Primary) *contracts.AttemptResult {
	ran := primary != contracts.BySpawnError
	r := &contracts.AttemptResult{Status: contracts.Failed, Primary: primary, Launched: ran, Resumable: ran, Measured: ran}
	if primary == "" {
		r.Status = contracts.Successful
	}
	f.Apply(contracts.FlowEntry{Step: contracts.Recorded, RunID: f.Task(task).Latest().RunID, Result: r})
	return r
}

func TestHostsFillEvenlyUpToTheirLimits(t *testing.T) {
	newFleet(t, 6, "one,two,kept", nil).starts("t0@one t1@two t2@kept t3@two t4@kept t5@kept")
	f := newFleet(t, 5, "one,two", func(p *contracts.Plan) { p.Tasks[1].Retries = 1 })
	f.starts("t0@one t1@two t2@two")
	f.ends("t0", "")
	f.ends("t1", contracts.ByVerifyFailed)
	f.starts("t1@two+session t3@one")
}

func TestAHostThatFailsAtOnceDoesNotSwallowTheBacklog(t *testing.T) {
	f := newFleet(t, 6, "down,one", func(p *contracts.Plan) { p.Concurrency = 3 })
	f.starts("t0@down t1@one t2@down")
	f.ends("t0", contracts.BySpawnError)
	f.ends("t2", contracts.BySpawnError)
	f.starts("")
	f.ends("t1", "")
	f.starts("t0@one")
	f.now = f.now.Add(hostPause)
	f.starts("t3@down")
	f.ends("t3", "")
	f.starts("t4@down t5@down")
}

func TestATaskThatNoHostCanStartFails(t *testing.T) {
	f := newFleet(t, 1, "a,b", nil)
	f.starts("t0@a")
	f.ends("t0", contracts.BySpawnError)
	f.starts("t0@b")
	f.ends("t0", contracts.BySpawnError)
	f.starts("")
	if f.End.Status != contracts.Failed {
		t.Errorf("it ends as %+v", f.End)
	}
}

func TestWorkLeavesAHostThatIsAtItsUsageLimit(t *testing.T) {
	for _, onLimit := range []string{"", contracts.LimitWait} {
		f := newFleet(t, 3, "a,b", func(p *contracts.Plan) { p.OnLimit, p.Concurrency = onLimit, 2 })
		f.starts("t0@a t1@b")
		f.ends("t0", contracts.ByExitCode).FailureKind = new(contracts.FailQuota)
		f.starts("t0@b+patch")
		f.ends("t1", "")
		f.starts("t2@b")
	}
}

func TestWhatAClusterCutsOffGoesOnUnchargedAndBounded(t *testing.T) {
	for _, c := range []struct {
		on, next, says string
		by             contracts.Primary
		repeats        int
	}{
		{"kept", "t0@kept+session", "cut it off 6 times", contracts.ByEvicted, 5},
		{"bare", "t0@bare+patch", "cut it off 6 times", contracts.ByPodDeleted, 5},
		{"bare", "t0@bare+patch", "raise `memory` of the host bare", contracts.ByOutOfMemory, 2},
	} {
		f := newFleet(t, 1, c.on, nil)
		f.starts("t0@" + c.on)
		for range c.repeats {
			f.ends("t0", c.by)
			f.starts(c.next)
		}
		f.ends("t0", c.by)
		f.starts("")
		if !strings.Contains(f.End.Detail, c.says) {
			t.Errorf("after %s it says %q", c.by, f.End.Detail)
		}
	}
}

func TestACutOffWithNoPatchGoesBackToTheWorkBeforeIt(t *testing.T) {
	f := newFleet(t, 1, "bare", func(p *contracts.Plan) { p.Tasks[0].Retries = 1 })
	f.starts("t0@bare")
	f.ends("t0", contracts.ByEvicted).Measured = false
	f.starts("t0@bare")
	f.ends("t0", contracts.ByVerifyFailed)
	f.starts("t0@bare+patch")
	f.ends("t0", contracts.ByEvicted).Measured = false
	f.starts("t0@bare+patch")
	if from := *f.Task("t0").Latest().RetryOf; from != "2" {
		t.Errorf("it goes on from attempt %s", from)
	}
}

func TestAHostKeepsASpaceUntilItsReviewHasPassed(t *testing.T) {
	f := newFleet(t, 3, "two", func(p *contracts.Plan) {
		p.Concurrency, p.Tasks[2].Needs, p.Tasks[2].Reviews = 1, []string{"t0"}, "t0"
	})
	for i, want := range []string{"[]", "[]", "[t1 t0]"} {
		task := fmt.Sprint("t", i)
		f.starts(task + "@two")
		f.Task(task).Latest().Space = &task
		f.ends(task, "")
		done := contracts.Decision{State: contracts.TaskCompleted, RunID: f.Task(task).Latest().RunID}
		f.Apply(*decided(f.Task(task), done))
		var freed []string
		for _, t := range f.Releasing {
			freed = append(freed, t.Name)
		}
		if fmt.Sprint(freed) != want {
			t.Fatalf("after %s the spaces of %v go, want %s", task, freed, want)
		}
	}
}
