package remote

import (
	"errors"
	"io/fs"
	"os"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
)

// The files that only a remote run's folder has. contracts/remote.md describes them.
const (
	orderFile     = "order.json"
	sentFile      = "sent"
	seenFile      = "seen.json"
	cumulativeDir = "cumulative"
	// cancelFile is a cancel that each connection carries until there is a result.
	cancelFile = "cancel"
	// takenFile says that the run's work has been applied, or is not wanted.
	takenFile = "taken"
	// earlierFile lists the runs of its space whose work its cumulative patch holds.
	earlierFile = "earlier.json"
	startDir    = "start"
	incomingDir = "incoming"
	largeDir    = "large"
	tailsLock   = "tails.lock"
	outboxFile  = journal.OutboxDir + "/mail.jsonl"
)

// Run is the folder at home of a run on another host. It is for one goroutine at a time.
type Run struct {
	journal.Folder
	Meta *contracts.RemoteMeta
	// Post is set for an attempt in a flow.
	Post run.Excerpt
}

// Home reports whether the result is at home, so that the host is no longer needed.
func (r *Run) Home() bool { return r.Has(journal.ResultFile) }

func (r *Run) address() address { return addressOf(r.Meta.Host, r.Meta.Binary) }

func (r *Run) mark(name string) error { return journal.WriteDurably(r.Path(name), nil) }

// note records what a try to reach the host came to, for those who do not connect.
func (r *Run) note(report *contracts.Report, trouble error) {
	seen := contracts.RemoteSeen{At: contracts.Now(), Report: report}
	if trouble != nil {
		seen, _ = journal.ReadJSON[contracts.RemoteSeen](r.Path(seenFile))
		seen.Trouble = trouble.Error()
	}
	if !r.Home() {
		_ = journal.Replace(r.Path(seenFile), seen) // A list is then only out of date.
	}
}

// conclude gives a result to a run that its host will not report on. unknown
// says that it may have run all the same.
func (r *Run) conclude(why contracts.Entry, unknown bool) error {
	return r.publishing(func() error {
		why.T = contracts.Now()
		entries := []contracts.Entry{{T: r.Meta.StartedAt, Step: contracts.Created}, why}
		facts := status.Fold(&r.Meta.Meta, entries)
		verdict := status.Decide(facts)
		entries = append(entries, contracts.Entry{T: why.T, Step: contracts.Terminal, Status: verdict.Status, Primary: verdict.Primary})
		result := status.Result(facts, r.Folder, why.T)
		if result.Host = &r.Meta.Host; unknown {
			result.ContainmentEvidence, result.ConcurrentRuns, result.SparedRuns = "unknown: the host gave no result", nil, nil
		} else if err := removeIfThere(r.Path(sentFile)); err != nil {
			return err
		}
		// A fetch that was killed may have left some of the host's files.
		for _, name := range []string{journal.JournalFile, journal.GitDir, cumulativeDir} {
			if err := os.RemoveAll(r.Path(name)); err != nil {
				return err
			}
		}
		if err := journal.Commit(r.Path(journal.JournalFile), entries...); err != nil {
			return err
		}
		return r.publish(&result)
	})
}

// publish makes the run an ordinary finished one. It needs the publish lock.
func (r *Run) publish(result *contracts.Result) error {
	data, err := journal.Encode(result)
	if err != nil {
		return err
	}
	failpoint.At("remote_fetched")
	if err := journal.Publish(r.Path(journal.ResultFile), data); err != nil {
		return err
	}
	for _, name := range []string{orderFile, seenFile, cancelFile, startDir, incomingDir} {
		_ = os.RemoveAll(r.Path(name)) // Nothing reads them any more.
	}
	queue.Of(r.Store()).Leave(r.ID())
	return nil
}

// publishing calls do as the run's only writer, unless it has a result.
func (r *Run) publishing(do func() error) error {
	lock, err := acquireSoon(r.Path(journal.PublishLock))
	if err != nil {
		return r.busy(err)
	}
	defer lock.Release()
	if r.Home() {
		return nil
	}
	return do()
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
