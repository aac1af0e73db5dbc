package local

import (
	"context"
	"errors"
	"os"
	"time"

	"delegate/adapters"
	"delegate/adapters/envelope"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/logs"
	"delegate/status"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// GuardCommand is the hidden command that runs Guard.
const GuardCommand = "__guard"

const (
	// adriftSlice is how much of a spool is read in one hold of the publish lock.
	// It is more than the longest line, so each hold gets further.
	adriftSlice = 2 * logs.MaxLine
	// maxUnread is how much disk an adrift run's spools may take beyond the logs' share.
	maxUnread = 512 << 20
)

// Guard is started by a run's standby when the supervisor has died, with the
// supervisor's environment. It holds the CLI to its limits as a waiter does, and
// stops what the CLI leaves behind.
func Guard(join run.Join) error {
	id := os.Getenv(proc.RunIDVar)
	if _, ok := journal.ParseID(id); !ok {
		return contracts.Refusef("this command is internal to delegate; see `delegate help`")
	}
	proc.BecomeGuard()
	ctx, folder := context.Background(), journal.Store(os.Getenv(journal.RunsDirVar)).Folder(id)
	var companion run.Companion
	for folder.Has(journal.MetaFile) && folder.Has(journal.JournalFile) {
		var seen sighting
		r, err := Open(folder)
		if err == nil {
			seen, err = r.observe()
		}
		switch {
		case err != nil || !folder.Has(journal.JournalFile):
		case seen.state == contracts.Done:
			return nil
		case seen.state == contracts.Adrift:
			if companion == nil && r.Meta.FlowID != nil {
				companion = join(ctx, r.Folder, *r.Meta.FlowID)
			}
			err = r.awaitAdrift(ctx, seen, companion)
		case seen.state == contracts.Lost:
			return r.underPublishLock(ctx, r.stopLeftovers)
		default:
			// The supervisor, or a slow `start`, has yet to let go of its lock.
			r.awaitSupervisor(ctx, seen.Facts)
		}
		if err != nil {
			// A full disk, or a busy publisher, must not leave the CLI unguarded.
			time.Sleep(100 * time.Millisecond)
		}
	}
	// With its folder gone, nobody could watch or cancel the agent any more.
	(&Run{Folder: folder}).tree(nil).Stop()
	return nil
}

// stopLeftovers keeps a lost run's helpers from writing until somebody collects it.
func (r *Run) stopLeftovers() error {
	f, err := r.replay()
	if err != nil || !f.Launched() {
		return err
	}
	tree := r.tree(f.Child)
	if left, _ := tree.Scan(); len(left) > 0 && (!r.Meta.KeepBackground || f.Interrupted()) {
		r.sweep(tree, f.Interrupted(), false)
	}
	return nil
}

// liveCLI returns a process that shows an unsupervised CLI to be at work. Several
// agent CLIs are wrappers, so one that has gone lives on in its process group,
// until its stream has ended or fallen silent. The rest of the group are helpers.
func (r *Run) liveCLI(f *status.Facts) (contracts.Process, bool) {
	tree := r.tree(f.Child)
	member, found := tree.Group()
	if !found || member == tree.Leader || r.legacy() {
		return member, found
	}
	a := r.activity(f, nil)
	over := !adapters.Named(r.Meta.Harness).HasEvents || r.lastLines().Progress().Terminal ||
		time.Since(later(a.began, a.lastOutput)) > a.exitGrace
	return member, !over
}

// spooled is how the two spools stand.
type spooled struct {
	stdout, stderr, disk int64
	written              time.Time
}

func (r *Run) spooled() (s spooled) {
	for name, size := range map[string]*int64{journal.StdoutSpool: &s.stdout, journal.StderrSpool: &s.stderr} {
		if info, err := os.Stat(r.Path(name)); err == nil && info.Size() > 0 {
			*size, s.disk, s.written = info.Size(), s.disk+disk.Used(info), later(s.written, info.ModTime())
		}
	}
	return s
}

// lastLines parses the end of the stream. If it cannot be read, it shows nothing.
func (r *Run) lastLines() adapters.Parser {
	end := r.spooled().stdout
	parser, _, err := r.parseSpool(max(0, end-glanceBytes), end)
	if err != nil {
		return adapters.Command.NewParser()
	}
	return parser
}

// activity reads from the spools what a supervisor would have seen as it came.
func (r *Run) activity(f *status.Facts, companion run.Companion) activity {
	s, last := r.spooled(), r.lastLines()
	grace, _ := exitGrace() // `start` has refused a bad value.
	return activity{
		began: f.Child.T.Time, lastOutput: s.written, exitGrace: grace, companion: companion,
		started:  last.Progress().Events > 0 || s.stdout > glanceBytes || !adapters.Named(r.Meta.Harness).HasEvents && !s.written.IsZero(),
		answered: last.Progress().Terminal && envelope.ReadBlock(last.Answer()) != nil,
	}
}

// awaitAdrift stands in for the supervisor for a while: it stops a CLI that is
// past a limit, and takes in its output. Only a guard has a companion.
func (r *Run) awaitAdrift(ctx context.Context, seen sighting, companion run.Companion) error {
	if r.Meta.TimeoutMS <= 0 {
		proc.AwaitExit(ctx, seen.cli)
		return nil
	}
	// The supervisor may have died in the middle of stopping it.
	if seen.Stop != nil || seen.Cancel != nil {
		return r.settle(ctx, nil)
	}
	stop := func(reason contracts.Primary, detail string) error {
		return r.settle(ctx, &contracts.Entry{Step: contracts.StopRequested, Primary: reason, Detail: detail})
	}
	m := *r.Meta
	if r.legacy() {
		// Without spools there is no output to go by.
		m.StartupTimeoutMS, m.IdleTimeoutMS = 0, 0
	} else if m.FlowID != nil && companion == nil {
		// A worker that awaits an answer is not idle, which only the guard can see.
		m.IdleTimeoutMS = 0
	}
	due := nextLimit(&m, r.activity(seen.Facts, companion))
	switch {
	case time.Now().Before(due.at):
	case r.legacy() || proc.Alive(seen.Child.Process):
		return stop(due.reason, due.detail)
	default:
		return stop(contracts.Lingered, "the CLI had ended, and what it left running was stopped")
	}
	before := r.spooled()
	if before.disk > 2*(m.MaxLogBytes+m.LogTailBytes)+maxUnread {
		return stop(contracts.ByOutputOverflow, "with no supervisor, the CLI's output got over 512 MiB ahead of the reader, so it was stopped before it filled the disk")
	}
	saved, _ := journal.ReadJSON[contracts.Progress](r.Path(journal.ProgressFile))
	if saved.StdoutBytes != before.stdout || saved.StderrBytes != before.stderr {
		behind := false
		// After a failure the output stays in the spools, whose size is bounded above.
		_ = r.underPublishLock(ctx, func() (err error) {
			behind, err = r.catchUp()
			return err
		})
		if behind {
			return nil
		}
	}
	if companion != nil && run.Spent(r.Folder) != (contracts.Spent{}) && !r.lastLines().Progress().Terminal {
		if spent := companion.OverBudget(); spent != "" {
			return stop(contracts.ByRelayAborted, spent)
		}
	}
	r.rest(ctx, seen.cli, min(time.Second, time.Until(due.at)), before.disk+adriftSlice)
	return nil
}

// rest waits for so long, but not past the CLI's end or a flood.
func (r *Run) rest(ctx context.Context, cli contracts.Process, most time.Duration, disk int64) {
	ctx, cancel := context.WithTimeout(ctx, most)
	defer cancel()
	for ctx.Err() == nil && proc.Alive(cli) && r.spooled().disk < disk {
		moment, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		proc.AwaitExit(moment, cli)
		cancel()
	}
}

// catchUp reads on from the checkpoint and leaves a new one, so that any process
// can take the next turn. It needs the publish lock.
func (r *Run) catchUp() (behind bool, err error) {
	f, err := r.replay()
	if err != nil || f.Output != nil {
		return false, err
	}
	// What comes after the search for secrets must wait for the next.
	end, shown := r.spooled(), r.progress(f)
	prints, err := r.fingerprints()
	if err != nil {
		return false, err
	}
	theirs, err := r.recoverSecrets(prints, adriftSlice)
	if err != nil {
		return false, err
	}
	out, err := r.openOutput(logs.NewRedactor(append(logs.Secrets(os.Environ()), theirs...)))
	if err != nil {
		return false, err
	}
	for s, size := range map[*spool]int64{out.stdout: end.stdout, out.stderr: end.stderr} {
		upTo := min(size, s.writer.Checkpoint().Delivered+adriftSlice)
		err = errors.Join(err, s.read(out.buf, upTo-s.offset))
		behind = behind || upTo < size
		out.took(s)
	}
	if err == nil {
		err = out.free()
	}
	if err == nil {
		shown.StdoutBytes, shown.StderrBytes = out.stdout.offset, out.stderr.offset
		out.saveProgress(shown)
	}
	return behind && err == nil, errors.Join(err, out.stdout.release(), out.stderr.release())
}
