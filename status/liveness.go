package status

import (
	"fmt"
	"time"

	"delegate/contracts"
)

// The supervisor beats this often, and reads as stalled after this silence.
const (
	BeatEvery    = 5 * time.Second
	StalledAfter = 60 * time.Second
)

// Signs is what the system shows of a run at one moment.
type Signs struct {
	Now       time.Time
	Published bool
	// Starter is `start`, before the supervisor has acknowledged.
	Starter, Supervisor, CLI bool
}

// State tells where a run is, and why if that needs attention or a limit holds it back.
func State(f *Facts, s Signs) (state contracts.State, why string) {
	id := f.Meta.RunID
	silence := s.Now.Sub(f.Beat.Time)
	switch {
	case s.Published:
		return contracts.Done, ""
	case s.Supervisor && silence > StalledAfter:
		return contracts.Stalled, fmt.Sprintf("its supervisor (pid %d) is alive but has sent no heartbeat for %.0f s; "+
			"wait, or stop it with `delegate cancel %s`", f.Meta.SupervisorPID, silence.Seconds(), id)
	case s.Supervisor && f.Child != nil:
		return contracts.Running, ""
	case s.Supervisor || s.Starter:
		return contracts.Starting, f.QueuedFor
	case s.CLI:
		return contracts.Adrift, fmt.Sprintf("its supervisor is gone but the CLI (pid %d) is still working; "+
			"wait for it with `delegate wait %[2]s`, or stop it with `delegate cancel %[2]s`", contracts.Value(f.Child).PID, id)
	}
	return contracts.Lost, fmt.Sprintf("its supervisor and its CLI are both gone; `delegate collect %s` works out the result", id)
}

// Execution diagnoses a run from what its streams have shown until now.
func Execution(f *Facts, p contracts.Progress, now time.Time) *contracts.Execution {
	state := contracts.ProgressHeartbeat
	patience := contracts.Millis(f.Meta.NoOutputAfterMS)
	switch {
	case f.Queued:
		state = contracts.ProgressQueued
	case f.Child == nil:
		state = contracts.ProgressPreparing
	case !p.LastEventAt.IsZero():
		state = contracts.ProgressEvents
	// A plain command has no events to wait for; its output is its progress.
	case !f.harness().HasEvents && p.StdoutBytes+p.StderrBytes > 0:
		state = contracts.ProgressUnstructured
	case patience > 0 && now.Sub(f.Child.T.Time) >= patience:
		state = contracts.ProgressStalled
	case p.StdoutBytes+p.StderrBytes > 0:
		state = contracts.ProgressUnstructured
	}
	return &contracts.Execution{ProgressState: state, Progress: p}
}
