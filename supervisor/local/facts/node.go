package facts

import (
	"context"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// This file has all that differs for a run of the Node driver, delegate's
// predecessor. Such a run has no locks, no spools and no stored baseline, and
// names its processes by pid alone.

func (j *Journal) byNode() bool { return j.Meta.Format == "" }

// KnownFormat reports whether this build can judge the run.
func (j *Journal) KnownFormat() bool { return j.byNode() || j.Meta.Format == contracts.RunFormat }

// Detailed reports whether the run's format has spools, totals and a patch.
func (j *Journal) Detailed() bool { return !j.byNode() }

// usable drops the Node driver's terminal entry, which has none of the facts before
// it that a result is made of. One that follows our own sweep counts.
func (j *Journal) usable(entries []contracts.Entry) []contracts.Entry {
	if !j.byNode() {
		return entries
	}
	swept := false
	return slices.DeleteFunc(entries, func(e contracts.Entry) bool {
		swept = swept || e.Step == contracts.Swept
		return e.Step == contracts.Terminal && !swept
	})
}

// Process returns the process that an entry names.
func (j *Journal) Process(e *contracts.Entry) contracts.Process {
	if e != nil && j.byNode() {
		return proc.IdentifyAt(e.PID, e.T.Time)
	}
	return contracts.Value(e).Process
}

// Supervisor returns the process of the run's supervisor.
func (j *Journal) Supervisor(f *status.Facts) contracts.Process {
	if j.byNode() && f.Supervisor == nil {
		return proc.IdentifyAt(j.Meta.SupervisorPID, j.Meta.StartedAt.Time)
	}
	return j.Process(f.Supervisor)
}

// SupervisedWithoutLock reports whether a supervisor that takes no lock is alive.
func (j *Journal) SupervisedWithoutLock(f *status.Facts) bool {
	return j.byNode() && proc.Alive(j.Supervisor(f))
}

// AwaitSupervisor returns once the run's supervisor, or ctx, has ended.
func (j *Journal) AwaitSupervisor(ctx context.Context, f *status.Facts) {
	if j.byNode() {
		proc.AwaitExit(ctx, j.Supervisor(f))
	} else {
		run.AwaitSupervisor(ctx, j.Folder)
	}
}

// AwaitClaimant waits for a publisher that takes no lock but leaves a claim file.
// It reports false if ctx ended first.
func (j *Journal) AwaitClaimant(ctx context.Context) bool {
	if !j.byNode() {
		return true
	}
	claim, _ := journal.ReadJSON[struct {
		PID int   `json:"pid"`
		T   int64 `json:"t"`
	}](j.Path(journal.ResultFile + ".claim"))
	claimant := proc.IdentifyAt(claim.PID, time.UnixMilli(claim.T))
	if !proc.Alive(claimant) {
		return true
	}
	proc.AwaitExit(ctx, claimant)
	return ctx.Err() == nil
}

// Limits returns a copy of the run's meta with only the time limits that can be
// enforced. Without spools there is no output to go by.
func (j *Journal) Limits() contracts.Meta {
	m := *j.Meta
	if j.byNode() {
		m.StartupTimeoutMS, m.IdleTimeoutMS = 0, 0
	}
	return m
}
