package local

import (
	"context"
	"time"

	"delegate/adapters"
	"delegate/adapters/envelope"
	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/local/deadline"
	"delegate/supervisor/local/output"
	"delegate/supervisor/local/prepare"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// maxUnread is how much disk an adrift run's spools may take beyond the logs' share.
const maxUnread = 512 << 20

// liveCLI returns a process that shows an unsupervised CLI to be at work. Several
// agent CLIs are wrappers, so one that has gone lives on in its process group,
// until its stream has ended or fallen silent. The rest of the group are helpers.
func (r *Run) liveCLI(f *status.Facts) (contracts.Process, bool) {
	tree := r.tree(f.Child)
	member, found := tree.Group()
	if !found || member == tree.Leader || !r.Detailed() {
		return member, found
	}
	a := r.activity(f, nil)
	over := !adapters.Named(r.Meta.Harness).HasEvents || output.LastLines(r.Journal).Progress().Terminal ||
		time.Since(a.Quiet()) > a.ExitGrace
	return member, !over
}

// activity reads from the spools what a supervisor would have seen as it came.
func (r *Run) activity(f *status.Facts, companion run.Companion) deadline.Activity {
	s, last := output.Stat(r.Journal), output.LastLines(r.Journal)
	grace, _ := prepare.ExitGrace() // `start` has refused a bad value.
	printedText := !adapters.Named(r.Meta.Harness).HasEvents && !s.Written.IsZero()
	return deadline.Activity{
		Began: f.Child.T.Time, LastOutput: s.Written, ExitGrace: grace, Companion: companion, Patience: last.Progress().Patience,
		Started:  last.Progress().Events > 0 || s.Stdout > output.GlanceBytes || printedText,
		Answered: last.Progress().Terminal && envelope.ReadBlock(last.Answer()) != nil,
	}
}

// awaitAdrift stands in for the supervisor for a while: it stops a CLI that is
// past a limit, and takes in its output. Only a guard has a companion.
func (r *Run) awaitAdrift(ctx context.Context, seen observation, companion run.Companion) error {
	if r.Meta.TimeoutMS <= 0 {
		proc.AwaitExit(ctx, seen.cli)
		return nil
	}
	// The supervisor may have died in the middle of stopping it.
	if seen.Stop != nil || seen.Cancel != nil {
		return r.recover(ctx, nil)
	}
	stop := func(reason contracts.Primary, detail string) error {
		return r.recover(ctx, &contracts.Entry{Step: contracts.StopRequested, Primary: reason, Detail: detail})
	}
	m := r.Limits()
	if m.FlowID != nil && companion == nil {
		// A worker that awaits an answer is not idle, which only the guard can see.
		m.IdleTimeoutMS = 0
	}
	due := deadline.Next(&m, r.activity(seen.Facts, companion))
	switch {
	case time.Now().Before(due.At):
	case !r.Detailed() || proc.Alive(seen.Child.Process):
		return stop(due.Reason, due.Detail)
	default:
		return stop(contracts.Lingered, "the CLI had ended, and what it left running was stopped")
	}
	before := output.Stat(r.Journal)
	if before.Disk > 2*(m.MaxLogBytes+m.LogTailBytes)+maxUnread {
		return stop(contracts.ByOutputOverflow,
			"with no supervisor, the CLI's output got over 512 MiB ahead of the reader, so it was stopped before it filled the disk")
	}
	saved, _ := journal.ReadJSON[contracts.Progress](r.Path(journal.ProgressFile))
	if saved.StdoutBytes != before.Stdout || saved.StderrBytes != before.Stderr {
		behind := false
		// After a failure the output stays in the spools, whose size is bounded above.
		_ = r.underPublishLock(ctx, func() (err error) {
			behind, err = output.CatchUp(r.Journal)
			return err
		})
		if behind {
			return nil
		}
	}
	if companion != nil && run.Spent(r.Folder) != (contracts.Spent{}) && !output.LastLines(r.Journal).Progress().Terminal {
		if spent := companion.OverBudget(); spent != "" {
			return stop(contracts.ByRelayAborted, spent)
		}
	}
	r.rest(ctx, seen.cli, min(time.Second, time.Until(due.At)), before.Disk+output.CatchUpSlice)
	return nil
}

// rest waits for so long, but not past the CLI's end or a flood.
func (r *Run) rest(ctx context.Context, cli contracts.Process, most time.Duration, disk int64) {
	ctx, cancel := context.WithTimeout(ctx, most)
	defer cancel()
	for ctx.Err() == nil && proc.Alive(cli) && output.Stat(r.Journal).Disk < disk {
		moment, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		proc.AwaitExit(moment, cli)
		cancel()
	}
}
