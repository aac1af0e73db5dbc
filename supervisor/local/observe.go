package local

import (
	"cmp"
	"context"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/local/output"
	"delegate/supervisor/run"
)

// observation is a run as it was at one moment.
type observation struct {
	*status.Facts
	state contracts.State
	why   string
	// cli is a live process of an adrift CLI.
	cli contracts.Process
}

// observe looks at the signs in the order in which a run hands them on: start
// lock, alive lock, result. One that is let go has a later one in its place, so
// a run in motion is never seen with none.
func (r *Run) observe() (seen observation, err error) {
	signs := status.Signs{Now: time.Now()}
	if signs.Starter, err = r.Starting(); err != nil {
		return seen, err
	}
	if signs.Supervisor, err = journal.Probe(r.Path(journal.AliveLock)); err != nil {
		return seen, err
	}
	if seen.Facts, err = r.Replay(); err != nil {
		return seen, err
	}
	signs.Supervisor = signs.Supervisor || r.SupervisedWithoutLock(seen.Facts)
	signs.Published = run.Finished(r.Folder)
	if !signs.Published && !signs.Supervisor && seen.Launched() && seen.Exited == nil && seen.Terminal == nil {
		seen.cli, signs.CLI = r.liveCLI(seen.Facts)
	}
	seen.state, seen.why = status.State(seen.Facts, signs)
	return seen, nil
}

func (r *Run) Look() contracts.Listed {
	row := run.Row(r.Meta)
	seen, err := r.observe()
	if err != nil {
		row.State, row.Why = contracts.Damaged, err.Error()
		return row
	}
	row.State, row.Why = seen.state, seen.why
	row.Checkout = cmp.Or(row.Checkout, contracts.OrNull(contracts.Value(seen.Baseline).Root))
	return row
}

// Status reports on a run and changes nothing.
func (r *Run) Status(context.Context) (*contracts.Report, error) {
	// `start` has just said "running"; let the few milliseconds to the launch pass.
	justStarted := func() bool { return time.Since(r.Meta.StartedAt.Time).Abs() < 250*time.Millisecond }
	seen, err := r.observe()
	for err == nil && seen.state == contracts.Starting && !seen.Queued && justStarted() {
		time.Sleep(5 * time.Millisecond)
		seen, err = r.observe()
	}
	if err != nil {
		return nil, err
	}
	report := &contracts.Report{
		RunID: r.ID(), State: seen.state, Harness: r.Meta.Harness, Why: seen.why,
		SessionID: cmp.Or(contracts.OrNull(seen.Session), r.Meta.ResumeSession),
		ChildPID:  contracts.OrNull(contracts.Value(seen.Child).PID),
		ElapsedS:  run.Elapsed(r.Meta.StartedAt, contracts.Now()),
	}
	if r.Detailed() {
		now := time.Now()
		if seen.Terminal != nil {
			now = seen.Terminal.T.Time
		}
		report.Execution = status.Execution(seen.Facts, output.Progress(r.Journal, seen.Facts), now)
	}
	if seen.state == contracts.Done {
		result, err := run.ReadResult(r.Folder)
		if err != nil {
			return nil, err
		}
		report.Harness, report.Status, report.Provenance = result.Harness, &result.Status, &result.Provenance.Primary
		report.SessionID, report.ElapsedS = result.SessionID, run.Elapsed(result.StartedAt, result.EndedAt)
	}
	return report, nil
}
