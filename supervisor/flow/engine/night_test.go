package engine

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/supervisor/flow/engine/fold"
)

// night is a simulation of reviewed work, with a clock, usage limits and a person who changes course.
// Its own records of what happened are what the engine is held to.
type night struct {
	simulation
	now time.Time
	// limited has the reset that each CLI on each host has told of, and loggedOut those whose login failed.
	limited   map[string]time.Time
	loggedOut map[string]bool
	// steers has each task's messages, and heard those that each attempt's session has had.
	steers map[string][]string
	heard  map[string][]string
	// counts has what is bounded, since a person last stepped in.
	counts map[string]int
	// pastUntil is set once a person has gone on after `until`.
	pastUntil bool
	// seen collects what happened in any night, to show that each rule is reached.
	seen map[string]bool
}

func pick[T any](t *rapid.T, what string, among ...T) T {
	return rapid.SampledFrom(among).Draw(t, what)
}

func drawNight(t *rapid.T) contracts.Plan {
	plan := contracts.Plan{
		Workspace: contracts.Isolated, Concurrency: pick(t, "concurrency", 1, 2, 3),
		OnLimit: pick(t, "on_limit", "wait", "gemini", "stop"), MaxWait: pick(t, "max_wait", nil, new(contracts.Seconds(3600))),
		Until:  pick(t, "until", contracts.Time{}, contracts.Time{}, contracts.Time{Time: noon.Add(2 * time.Hour)}),
		Budget: pick(t, "budget", contracts.Budget{}, contracts.Budget{}, contracts.Budget{Tokens: new(int64(12))}),
	}
	plan.Verify = []string{"check"}
	cluster := func(claim string) host.Entry {
		return host.Entry{Kubernetes: &host.Kubernetes{Claim: claim}, Limit: pick(t, "limit", 1, 2, 0)}
	}
	on := pick(t, "hosts", "", "", "box,kept", "bare", "kept,bare,box")
	if on != "" {
		plan.Config = &contracts.Config{Hosts: map[string]host.Entry{"box": {SSH: "box", Limit: 1}, "kept": cluster("state"), "bare": cluster("")}}
	}
	hasItems := pick(t, "items", true, true, false)
	for i := range pick(t, "pieces", 1, 2, 3) {
		item := ""
		if hasItems {
			item = fmt.Sprint(i)
			plan.Items = append(plan.Items, contracts.Item{Name: item})
		}
		task := func(kind string, agents int, needs ...string) contracts.Task {
			task := contracts.Task{Name: fmt.Sprint(kind, i), Host: on, Item: item, Needs: needs, FanIn: contracts.FailFast, Race: agents > 1}
			task.Retries, task.StopIfUnchanged = pick(t, "retries", 0, 2), pick(t, "stop", false, true)
			task.Fallback = pick(t, "fallback", nil, nil, []string{"codex"})
			for range agents {
				task.Agents = append(task.Agents, contracts.Agent{Harness: pick(t, "cli", "claude", "codex"), Prompt: "x"})
			}
			return task
		}
		builder := task("build", pick(t, "candidates", 1, 1, 2))
		builder.Select = pick(t, "select", "smallest-diff", "first")
		if pick(t, "step", false, false, true) {
			step := task("step", 1)
			plan.Tasks, builder.Needs = append(plan.Tasks, step), []string{step.Name}
		}
		plan.Tasks = append(plan.Tasks, builder)
		for _, kind := range []string{"review", "audit"}[:pick(t, "reviewers", 1, 2, 0)] {
			review := task(kind, 1, builder.Name)
			review.Reviews, review.Rounds, review.Sandbox = builder.Name, pick(t, "rounds", 3, 1, 2), new(true)
			plan.Tasks = append(plan.Tasks, review)
		}
	}
	return plan
}

func (m *night) commit(e contracts.FlowEntry) {
	e.T = contracts.Time{Time: m.now}
	m.seen[string(contracts.Value(e.Again).Cause)], m.seen[contracts.Value(e.Decision).Reason] = true, true
	m.simulation.commit(e)
}

// spend counts one more of something that has a bound.
func (m *night) spend(what string, most int) {
	m.counts[what]++
	m.must(m.counts[what] <= most, "there are more than %d of %s", most, what)
}

func (m *night) take(e contracts.FlowEntry) {
	switch e.Step {
	case contracts.Dispatched:
		e.Dispatch.RunID = fmt.Sprint("run", len(m.journal))
		m.checkStart(m.TaskOf(&e), e.Dispatch)
	case contracts.ItemEnded:
		if e.Decision.State == contracts.TaskCompleted {
			m.checkAccepted(m.Item(e.Item).Tasks)
		}
	case contracts.FlowEnded:
		if e.Status == contracts.Successful {
			m.checkAccepted(m.Tasks)
		}
	}
	m.commit(e)
}

func (m *night) checkStart(t *fold.Task, d *contracts.Dispatch) {
	if t == m.Final {
		return
	}
	m.checkHost(t, d)
	if d.Cause == contracts.ForEdit {
		m.heard[d.RunID] = m.heard[contracts.Value(d.RetryOf)]
		m.heard["before "+d.RunID] = m.heard[d.RunID]
		return
	}
	plan := &m.Meta.Plan
	m.must(!m.now.Before(m.limited[d.Host+d.Harness]), "%s calls into the limit of %s", t.Name, d.Harness)
	m.must(!m.loggedOut[d.Host+d.Harness], "%s repeats the failed login of %s", t.Name, d.Harness)
	m.must(plan.Until.IsZero() || m.now.Before(plan.Until.Time) || m.pastUntil, "%s starts after `until`", t.Name)
	m.must(m.OverBudget() == "" && !m.Cancelled() && t.Unmet == 0, "%s starts though it may not", t.Name)
	places := map[string]bool{t.Item: true}
	for _, a := range m.Live() {
		places[a.Task.Item] = true
		m.must(a.Task != t || a.Candidate != d.Candidate, "%s runs twice at once", t.Name)
	}
	m.must(len(places) <= plan.Concurrency, "%d items are at work", len(places))
	if last := t.Latest(); last != nil && last.Candidate == d.Candidate && last.Result.Status == contracts.Successful {
		asked := []contracts.Cause{contracts.ForFindings, contracts.ForSteer, contracts.ForOwners}
		m.must(slices.Contains(asked, d.Cause), "a finished attempt at %s is repeated, for %q", t.Name, d.Cause)
	}
	if d.Resumed {
		m.heard["before "+d.RunID] = m.heard[*d.RetryOf]
	}
	m.heard[d.RunID] = slices.Concat(m.heard["before "+d.RunID], m.Messages(t, d))
}

func (m *night) checkHost(t *fold.Task, d *contracts.Dispatch) {
	there := slices.DeleteFunc(m.Live(), func(a *fold.Attempt) bool { return a.Host != d.Host })
	limit := m.HostEntry(d.Host).Limit
	m.must(slices.Contains(host.Split(t.Host), d.Host), "%s starts on %q", t.Name, d.Host)
	m.must(limit == 0 || len(there) < limit, "%s starts on %s, which is full", t.Name, d.Host)
	m.must(!d.Resumed || d.Host == m.Previous(d).Host && d.Host != "bare", "%s resumes on %s, which lacks its session", t.Name, d.Host)
	m.seen["moved"] = m.seen["moved"] || d.InPlace && d.Host != m.Previous(d).Host
}

// checkAccepted holds work that is accepted to every message, check and review.
func (m *night) checkAccepted(tasks []*fold.Task) {
	m.seen["accepted"] = true
	for _, t := range tasks {
		won := m.Winner(t)
		if won == nil {
			built := m.Winner(m.Task(t.Reviews))
			m.must(t.Completed() && len(built.Result.Paths) == 0, "work is accepted without %s", t.Name)
			continue
		}
		m.must(won.Result.Status == contracts.Successful && won.Result.Measured, "%s is accepted on a failed attempt", t.Name)
		m.must(!strings.Contains(string(won.Result.Output), "high"), "%s is accepted with an open finding", t.Name)
		m.must(*t.LastRun(won.Candidate) == won.RunID, "%s has changed since the attempt that is accepted", t.Name)
		m.must(!t.IsBuilder() || m.Version(t.ItemOf()) == won, "the patch of %s is not the one that passed", t.Name)
		for _, message := range m.steers[t.Name] {
			m.must(slices.Contains(m.heard[won.RunID], message) || won.Cause == contracts.ForEdit, "%s never heard %q", t.Name, message)
		}
		began := won
		for began.InPlace {
			began = m.Previous(&began.Dispatch)
		}
		for _, need := range t.Needed {
			m.must(m.Winner(need).Seq < began.Seq, "%s never saw the last change of %s", t.Name, need.Name)
		}
		if checks := m.Final.Latest(); len(m.Items) == 0 {
			m.must(won.Seq < checks.Seq && checks.Result.Status == contracts.Successful, "the checks never saw %s", t.Name)
		}
	}
}

func (m *night) finish(a *fold.Attempt, killed bool) {
	t := a.Task
	r := &contracts.AttemptResult{Status: contracts.Failed, Primary: contracts.ByExitCode, Measured: true, Launched: true, Resumable: true}
	r.Tokens.Total, r.Digest = 1, pick(m.t, "digest", a.RunID, "same")
	if !t.ReadOnly() && t != m.Final {
		r.Paths = pick(m.t, "paths", []string{t.Name}, []string{t.Name}, nil, []string{"shared"})
	}
	outcome := pick(m.t, "outcome", "passes", "passes", "check", "limit", "passes", "busy", "tests", "login", "exits", "gives up", "passes")
	if killed {
		outcome = "killed"
	} else if a.Stopping && !m.oneIn(3, "ended first") {
		outcome = "stopped"
	} else if t == m.Final {
		outcome = "passes"
	} else if a.Cause == contracts.ForEdit {
		outcome = pick(m.t, "the edit", "passes", "check")
	} else if a.Host != "" && m.oneIn(4, "the host fails") {
		outcome = pick(m.t, "how", "cut off", "unreachable")
	}
	// What an attempt that no longer counts has met is told to nobody.
	counts := m.IsCurrent(a) && !m.Cancelled() && slices.Contains(t.InRace(), a.Candidate)
	switch outcome {
	case "passes":
		r.Status, r.Output = contracts.Successful, []byte(`{"findings": [{"severity": "low"}]}`)
		if t.Reviews != "" && m.oneIn(2, "finds") {
			r.Output = []byte(`{"findings": [{"severity": "high"}]}`)
		}
	case "check":
		r.Primary = contracts.ByVerifyFailed
	case "tests":
		r.Primary = contracts.ByOriginalTests
	case "gives up":
		r.Primary = contracts.BySelfReport
	case "exits":
		r.FailureKind = new(contracts.FailOther)
	case "busy":
		r.FailureKind = new(contracts.FailRateLimit)
	case "limit":
		resets := m.now.Add(pick(m.t, "reset", time.Minute, 5*time.Hour, 30*time.Hour))
		r.FailureKind, r.ResetsAt = new(contracts.FailQuota), &contracts.Time{Time: resets}
		if counts && resets.After(m.limited[a.Host+a.Harness]) {
			m.limited[a.Host+a.Harness] = resets
		}
	case "login":
		r.FailureKind = new(contracts.FailAuth)
		m.loggedOut[a.Host+a.Harness] = m.loggedOut[a.Host+a.Harness] || counts && t.ItemOf() != nil
	case "stopped":
		r.Status, r.Primary = contracts.Abandoned, contracts.ByRelayAborted
		r.Launched = !m.oneIn(4, "never began")
		r.Resumable = r.Launched && !m.oneIn(4, "no session")
	case "cut off":
		r.Primary = pick(m.t, "by", contracts.ByEvicted, contracts.ByOutOfMemory, contracts.ByPodDeleted)
		r.Measured = !m.oneIn(3, "no patch")
	case "unreachable":
		r.Primary, r.Launched, r.Resumable, r.Paths = contracts.BySpawnError, false, false, nil
	case "killed":
		r.Primary = contracts.BySupervisorLost
	}
	if !slices.Contains([]string{"passes", "check", "tests", "gives up"}, outcome) {
		m.heard[a.RunID] = m.heard["before "+a.RunID]
	}
	m.commit(contracts.FlowEntry{Step: contracts.Recorded, RunID: a.RunID, Result: r})
	if counts && t.Reviews == "" && (outcome == "check" || outcome == "tests") && len(t.Since(a, a.Candidate)) == 0 && len(m.Items) > 0 {
		m.spend(fmt.Sprint("the failed checks of ", t.Name, "#", a.Candidate), t.Retries+1)
	}
	if counts && t.Reviews != "" && strings.Contains(string(r.Output), "high") && len(m.Items) > 0 {
		longest := slices.MaxFunc(m.Reviewed(t).Reviewers(), func(a, b *fold.Task) int { return a.Rounds - b.Rounds })
		m.spend("the reviews with findings of "+t.Name, longest.Rounds)
	}
}

// kill ends every process. The journal alone must give the same flow again.
func (m *night) kill() {
	before := m.Report(Observation{}, m.now)
	scheduler := m.Scheduler
	m.State = New(m.Meta)
	for _, e := range m.journal {
		m.Apply(e)
	}
	m.Scheduler = scheduler
	m.must(reflect.DeepEqual(before, m.Report(Observation{}, m.now)), "the journal replays to another state")
	for _, a := range m.Live() {
		if m.oneIn(3, "void") {
			m.commit(contracts.FlowEntry{Step: contracts.Voided, RunID: a.RunID})
		} else {
			m.finish(a, true)
		}
	}
}

// meddle is a person's command, which like any first takes the steps that are due.
func (m *night) meddle() {
	m.meddling--
	scheduler := m.Scheduler
	m.Scheduler = nil
	for e := Next(m.State, m.now).Entry; e != nil; e = Next(m.State, m.now).Entry {
		m.take(*e)
	}
	m.Scheduler = scheduler
	t := pick(m.t, "task", m.Tasks...)
	var e *contracts.FlowEntry
	switch pick(m.t, "command", "steer", "resume", "steer", "cancel", "retry", "edit", "cancel the item") {
	case "steer":
		if t.ItemOf() != nil {
			t = t.ItemOf().Writer()
		}
		message := fmt.Sprint("message ", len(m.journal))
		if e, _ = m.Continue(t, contracts.Again{Cause: contracts.ForSteer, Message: message}); e != nil {
			m.steers[t.Name] = append(m.steers[t.Name], message)
		}
	case "edit":
		if t.ItemOf() != nil && t.ItemOf().Ended() && m.Version(t.ItemOf()) != nil {
			e, _ = m.Continue(t.ItemOf().Writer(), contracts.Again{Cause: contracts.ForEdit})
		}
	case "resume":
		e, _ = m.Resume()
	case "retry":
		e, _ = m.Retry(t.Name)
	case "cancel":
		e, _ = m.Cancel()
	default:
		if t.ItemOf() != nil {
			for _, each := range m.CancelItem(t.ItemOf()) {
				m.commit(each)
			}
		}
	}
	if e == nil {
		return
	}
	// Whoever goes on with work that has stopped may have logged in, or bought more.
	if m.End != nil || m.CutShort() || t.ItemOf() != nil && t.ItemOf().Ended() {
		clear(m.limited)
		clear(m.loggedOut)
	}
	m.pastUntil = m.TimeUp
	clear(m.counts)
	m.commit(*e)
}

// step lets one thing happen.
func (m *night) step(quiet bool) {
	next := Next(m.State, m.now)
	starts := next.Entry != nil && next.Entry.Step == contracts.Dispatched
	switch {
	case m.End != nil || m.meddling > 0 && m.oneIn(8, "meddle"):
		m.meddle()
	case !quiet && m.oneIn(25, "kill"):
		m.kill()
	case !quiet && m.oneIn(25, "the clock jumps"):
		m.now = m.now.Add(pick(m.t, "by", time.Minute, 3*time.Hour, -time.Hour))
		maps.DeleteFunc(m.limited, func(_ string, resets time.Time) bool { return !m.now.Before(resets) })
	case len(next.Jobs) > 0 && (next.Entry == nil || starts && m.oneIn(3, "ends early")):
		if job := pick(m.t, "job", next.Jobs...); job.Item != "" {
			m.commit(contracts.FlowEntry{Step: contracts.ItemReleased, Item: job.Item})
		} else {
			m.finish(m.Attempt(job.RunID), false)
		}
	case next.Entry != nil:
		m.take(*next.Entry)
	default:
		until := m.Report(Observation{Supervised: true}, m.now).WaitingUntil
		m.must(next.WakeAt.After(m.now) && !until.Before(next.WakeAt), "the flow is stuck, or does not say until when: %+v", m.TaskStates())
		m.now = next.WakeAt
		maps.DeleteFunc(m.limited, func(_ string, resets time.Time) bool { return !m.now.Before(resets) })
	}
}

func TestEveryNightEndsAndAcceptsOnlyWhatWasCheckedAndReviewed(t *testing.T) {
	seed(t)
	seen := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		meta := &contracts.FlowMeta{Format: contracts.FlowFormat, FlowID: "flow-20260131120000-a1b2c3", Checkout: "/repo", Plan: drawNight(t)}
		t.Logf("on_limit %s, until %v", meta.Plan.OnLimit, meta.Plan.Until)
		m := &night{
			simulation: simulation{State: New(meta), t: t, meddling: rapid.IntRange(0, 6).Draw(t, "meddling")}, now: noon, seen: seen,
			limited: map[string]time.Time{}, loggedOut: map[string]bool{}, counts: map[string]int{},
			steers: map[string][]string{}, heard: map[string][]string{},
		}
		m.Scheduler = &Scheduler{Installed: func(string) bool { return true }}
		for step := 0; m.End == nil || m.meddling > 0; step++ {
			m.must(step < 5000, "the flow does not end")
			m.step(step > 200)
		}
		m.must(len(m.Live()) == 0 && !slices.ContainsFunc(m.Items, func(it *fold.Item) bool { return !it.Ended() }), "it ended with work under way")
	})
	for _, wanted := range strings.Fields(`accepted check original_tests failure lost findings limit login ownership steer resume edit
		open_findings until budget cancelled cut_off out_of_memory host moved`) {
		if !seen[wanted] && !t.Failed() {
			t.Errorf("no night came to %s", wanted)
		}
	}
}
