// Package output turns what a CLI writes to its spools into logs, progress and an answer.
package output

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"delegate/adapters"
	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/journal/logs"
	"delegate/supervisor/local/facts"
	"delegate/supervisor/run"
)

// Reader reads a CLI's two spools: as they grow in the supervisor, or all at
// once in a collector that recovers the run.
type Reader struct {
	run            *facts.Journal
	parser         adapters.Parser
	redactor       *logs.Redactor
	stdout, stderr *spool
	buf            []byte

	Seen                  stream.Progress
	LastOutput, lastEvent time.Time
	capped                bool
	// counted is the usage that was last held against the flow's budget.
	counted    contracts.Spent
	unreadable error
	// progressTimer runs while there is progress that has not been saved.
	progressTimer *time.Timer
}

// checkpoint is checkpoint.json: all that the freed part of the spools came to.
type checkpoint struct {
	Parser json.RawMessage `json:"parser"`
	Stdout logs.Checkpoint `json:"stdout"`
	Stderr logs.Checkpoint `json:"stderr"`
}

const (
	// readSlice bounds one read, so that a flood cannot put off a deadline.
	readSlice = 4 << 20
	// freeEvery is how much of a spool past the cap is read between checkpoints.
	freeEvery = 64 << 20
)

func newParser(j *facts.Journal) (adapters.Parser, error) {
	h, known := adapters.Lookup(j.Meta.Harness)
	if !known {
		return nil, contracts.Refusef("unknown harness %q; upgrade delegate", j.Meta.Harness)
	}
	return h.NewParser(), nil
}

// stderrLine is nil for a parser that has no use for stderr.
func stderrLine(parser adapters.Parser) func([]byte) {
	if p, reads := parser.(adapters.StderrParser); reads {
		return p.StderrLine
	}
	return nil
}

// OpenReader begins at the run's checkpoint, if it has one.
func OpenReader(j *facts.Journal, redactor *logs.Redactor) (*Reader, error) {
	parser, err := newParser(j)
	if err != nil {
		return nil, err
	}
	from, err := journal.ReadJSON[checkpoint](j.Path(journal.CheckpointFile))
	if err == nil {
		err = json.Unmarshal(from.Parser, parser)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the checkpoint: %w", err)
	}
	o := &Reader{run: j, parser: parser, redactor: redactor, buf: make([]byte, 128<<10)}
	o.capped = from.Stdout.Stats.Truncated || from.Stderr.Stats.Truncated
	if o.stdout, err = o.openSpool(journal.StdoutSpool, journal.StdoutLog, from.Stdout, parser.Line); err != nil {
		return nil, err
	}
	o.stdout.writer.JoinPieces(adapters.Named(j.Meta.Harness).Pieces)
	if o.stderr, err = o.openSpool(journal.StderrSpool, journal.StderrLog, from.Stderr, stderrLine(parser)); err != nil {
		return nil, errors.Join(err, o.stdout.close())
	}
	return o, nil
}

// Read takes in a slice of what is new, and returns how much is still unread.
func (o *Reader) Read() (ahead int64) {
	for _, s := range []*spool{o.stdout, o.stderr} {
		if s.ahead() == 0 || o.unreadable != nil {
			continue
		}
		o.unreadable = s.read(o.buf, readSlice)
		o.LastOutput = time.Now()
		o.took(s)
		ahead += s.ahead()
	}
	return ahead
}

// took follows up a read from s.
func (o *Reader) took(s *spool) {
	now := o.parser.Progress()
	if now.Events > o.Seen.Events {
		o.lastEvent = o.LastOutput
	}
	if now.Session != o.Seen.Session && now.Session != o.run.Known().Session {
		o.run.Note(contracts.Entry{Step: contracts.Session, SessionID: now.Session})
	}
	o.Seen = now
	if o.progressTimer == nil {
		o.progressTimer = time.NewTimer(100 * time.Millisecond)
	}
	if s.writer.Stats().Truncated && !o.capped {
		o.capped = true
		o.run.Note(contracts.Entry{Step: contracts.OutputCapped})
	}
	if s.offset > o.run.Meta.MaxLogBytes && s.offset-s.freed > freeEvery {
		_ = o.free() // The spools stay whole, and the next try comes later.
	}
}

// free saves a checkpoint, and only then gives back the spools' disk space.
func (o *Reader) free() error {
	if o.stdout.rewound || o.stderr.rewound {
		return errors.New("a spool was truncated")
	}
	// After a failure too, the next try waits for as much output again.
	o.stdout.freed, o.stderr.freed = o.stdout.offset, o.stderr.offset
	state, err := json.Marshal(o.parser)
	if err != nil {
		return err
	}
	point := checkpoint{state, o.stdout.writer.Checkpoint(), o.stderr.writer.Checkpoint()}
	data, err := json.Marshal(point)
	if err != nil {
		return err
	}
	if err := errors.Join(o.stdout.log.Sync(), o.stderr.log.Sync()); err != nil {
		return err
	}
	if err := journal.WriteDurably(o.run.Path(journal.CheckpointFile), data); err != nil {
		return err
	}
	failpoint.At("checkpointed")
	if max(o.stdout.offset, o.stderr.offset) > o.run.Meta.MaxLogBytes {
		disk.Free(o.stdout.raw, point.Stdout.Consumed)
		disk.Free(o.stderr.raw, point.Stderr.Consumed)
	}
	failpoint.At("freed")
	return nil
}

func (o *Reader) progress() contracts.Progress {
	p := contracts.Progress{
		LastEventAt: contracts.Time{Time: o.lastEvent}, LastOutputAt: contracts.Time{Time: o.LastOutput},
		StdoutBytes: o.stdout.offset, StderrBytes: o.stderr.offset,
		Activity: phrase(o.redactor, o.Seen.Activity), Retry: phrase(o.redactor, o.Seen.Retry),
	}
	if !adapters.Named(o.run.Meta.Harness).HasEvents {
		p.LastEventAt = contracts.Time{}
	}
	return p
}

// ProgressDue fires when progress.json is due to be written.
func (o *Reader) ProgressDue() <-chan time.Time {
	if o.progressTimer == nil {
		return nil
	}
	return o.progressTimer.C
}

// SaveProgress writes progress.json.
func (o *Reader) SaveProgress() { o.saveProgress(o.progress()) }

// Bytes is how much of the two streams has been read.
func (o *Reader) Bytes() int64 { return o.stdout.offset + o.stderr.offset }

// Answer is the answer so far, unmasked.
func (o *Reader) Answer() string { return o.parser.Answer() }

func (o *Reader) saveProgress(p contracts.Progress) {
	o.progressTimer = nil
	_ = journal.Replace(o.run.Path(journal.ProgressFile), run.Progress{Progress: p, Spent: o.Seen.Spent}) // The next one makes up for it.
}

// OverBudget says why a run that has reported new usage must stop, or is empty.
// One that has answered spends no more, and its work is paid for.
func (o *Reader) OverBudget(flow run.Companion) string {
	if flow == nil || o.Seen.Spent == o.counted || o.Seen.Terminal {
		return ""
	}
	o.counted = o.Seen.Spent
	return flow.OverBudget()
}

// Finish reads what is left once the CLI has ended, and journals it. lost is any
// failure to get the output into the spools. A cancel of ctx cuts validation short.
func (o *Reader) Finish(ctx context.Context, lost error) error {
	if err := o.drain(); err != nil {
		return err
	}
	o.unreadable = errors.Join(o.unreadable, lost)
	return o.record(ctx)
}

// drain reads the rest and ends the logs.
func (o *Reader) drain() error {
	// A process left in the background could write for ever, so the end is fixed now.
	for _, s := range []*spool{o.stdout, o.stderr} {
		for left := s.ahead(); left > 0 && o.unreadable == nil; left -= readSlice {
			o.unreadable = s.read(o.buf, min(left, readSlice))
			o.LastOutput = time.Now()
			o.took(s)
		}
	}
	if err := errors.Join(o.stdout.close(), o.stderr.close()); err != nil {
		return fmt.Errorf("writing the logs: %w", err)
	}
	// Closing passes on a last line that has no newline.
	o.took(o.stdout)
	return nil
}

// record journals what the drained streams came to.
func (o *Reader) record(ctx context.Context) error {
	out, errs := o.stdout.writer.Stats(), o.stderr.writer.Stats()
	read := contracts.Output{
		Truncated: out.Truncated || errs.Truncated, Dropped: out.Dropped + errs.Dropped, Oversized: out.Oversized + errs.Oversized,
		Progress: o.progress(),
	}
	if o.unreadable != nil {
		read.Unreadable = o.unreadable.Error()
	} else if o.run.Has(journal.GapFile) {
		read.Unreadable = "part of it could not be stored, as on a full disk"
	}
	return recordAnswer(ctx, o.run, read, o.parser, o.redactor)
}
