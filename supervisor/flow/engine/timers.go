package engine

import (
	"cmp"
	"time"
)

// A step that fails is tried again: for a moment, or for long if the machine is
// short of something. The runs go on meanwhile.
const (
	retryBriefly    = time.Second
	retryInShortage = time.Hour
	// jobPause follows a job that failed, as on a full disk.
	jobPause = 2 * time.Second
)

// Job is something slow that is done outside the flow's lock: waiting for a live
// run's result or cancelling it, or releasing the spaces of an item that has ended or a task that has completed.
type Job struct {
	RunID  string
	Cancel bool
	// End tells one of an item's or a task's ends from the next.
	Item, Task string
	End        int
}

// timers is what this process has failed at. The journal does not hold it, since
// writing the journal may be what fails.
type timers struct {
	failingSince, retryAt time.Time
	pausedUntil           map[Job]time.Time
}

// StepFailed has Next hold back its steps for a while, which grows with the time
// that they have been failing. It returns false when it is time to give up.
func (t *timers) StepFailed(now time.Time, shortage bool) (retry bool) {
	if t.failingSince.IsZero() {
		t.failingSince = now
	}
	failing := now.Sub(t.failingSince)
	t.retryAt = now.Add(min(100*time.Millisecond+failing/4, 10*time.Second))
	return failing <= retryBriefly || shortage && failing <= retryInShortage
}

// ForgetFailures undoes StepFailed.
func (t *timers) ForgetFailures() { t.failingSince, t.retryAt = time.Time{}, time.Time{} }

// JobFailed has Next leave a job out for a while.
func (t *timers) JobFailed(job Job, now time.Time) {
	if t.pausedUntil == nil {
		t.pausedUntil = map[Job]time.Time{}
	}
	t.pausedUntil[job] = now.Add(jobPause)
}

// Wait is Next without the entry, which takes a look at every task.
func (s *State) Wait(now time.Time) (step Step) {
	if s.End != nil {
		return step
	}
	var jobs []Job
	for _, a := range s.Live() {
		jobs = append(jobs, Job{RunID: a.RunID})
		if a.Stopping {
			jobs = append(jobs, Job{RunID: a.RunID, Cancel: true})
		}
	}
	for _, it := range s.Items {
		if it.Releasing() && s.Scheduler != nil {
			jobs = append(jobs, Job{Item: it.Name, End: it.Ends})
		}
	}
	for _, t := range s.Releasing {
		if s.Scheduler != nil {
			jobs = append(jobs, Job{Task: t.Name, End: t.Releases})
		}
	}
	wakeAt := func(at time.Time) {
		if now.Before(at) && (step.WakeAt.IsZero() || at.Before(step.WakeAt)) {
			step.WakeAt = at
		}
	}
	for _, job := range jobs {
		wakeAt(s.pausedUntil[job])
		if !now.Before(s.pausedUntil[job]) {
			step.Jobs = append(step.Jobs, job)
		}
	}
	for _, o := range s.Outages {
		wakeAt(o.Until.Time)
	}
	wakeAt(s.deadline(nil))
	// Until a failed step may be tried again, there is nothing to wake for.
	step.WakeAt = cmp.Or(s.retryAt, step.WakeAt)
	return step
}
