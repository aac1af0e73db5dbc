package remote

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
)

// The files that only a remote run's folder has, beside those that package wire names.
// contracts/remote.md describes them.
const (
	orderFile = "order.json"
	sentFile  = "sent"
	seenFile  = "seen.json"
	// cancelFile is a cancel that each connection carries until there is a result.
	cancelFile = "cancel"
	// takenFile says that the run's work has been applied, or is not wanted.
	takenFile = "taken"
	// freedFile says that its space has gone from the host.
	freedFile   = "freed"
	incomingDir = "incoming"
)

// Those of a run in a cluster.
const (
	podFile     = "pod"
	postedFile  = "posted"
	cutOffFile  = "cutoff.json"
	removedFile = "removed"
	senderLock  = "sender.lock"
)

// mailJournal names the flow's mail among the journals of an excerpt.
var mailJournal = path.Base(wire.OutboxFile)

// Run is the run.Handle of a run on another host, and its folder on this machine.
type Run struct {
	journal.Folder
	Meta *contracts.RemoteMeta
	// excerpt is set for an attempt in a flow.
	excerpt run.Excerpt
	// offline goes by the folder alone, which somebody else must fill.
	offline bool
	// posted is how many lines of its mail a pod is known to have.
	posted int
}

// Open returns nil unless the folder is a remote run's.
func Open(folder journal.Folder) *Run {
	// Every run is offered here first, so a local one is told without decoding it.
	var meta contracts.RemoteMeta
	data, err := disk.AppendFile(nil, folder.Path(journal.MetaFile))
	if err != nil || !contracts.IsRemote(gjson.GetBytes(data, "format").Str) || json.Unmarshal(data, &meta) != nil {
		return nil
	}
	meta.RunID = folder.ID()
	return &Run{Folder: folder, Meta: &meta}
}

func (r *Run) Metadata() *contracts.Meta { return &r.Meta.Meta }

func (r *Run) Offline() run.Handle {
	offline := r.clone()
	offline.offline = true
	return offline
}

// clone returns a handle that connects, for another goroutine.
func (r *Run) clone() *Run { return &Run{Folder: r.Folder, Meta: r.Meta, excerpt: r.excerpt} }

func (r *Run) Look() contracts.Listed {
	seen := r.lastSeen()
	row := run.Row(&r.Meta.Meta)
	row.State, row.Why, row.ElapsedS = seen.State, seen.Why, seen.ElapsedS
	row.Status, row.Provenance, row.Host = seen.Status, seen.Provenance, r.Meta.Host
	row.Queued = seen.Queued()
	row.Repos = r.Meta.Beside
	return row
}

// finished reports whether the result is here, so that the host is no longer needed.
func (r *Run) finished() bool { return run.Finished(r.Folder) }

// touch makes an empty file, durably.
func (r *Run) touch(name string) error { return journal.WriteDurably(r.Path(name), nil) }

// saveSeen records what a try to reach the host came to, for those who do not connect.
func (r *Run) saveSeen(report *contracts.Report, trouble error) {
	seen := contracts.RemoteSeen{At: contracts.Now(), Report: report}
	if trouble != nil {
		seen = r.readSeen()
		seen.Trouble = trouble.Error()
	}
	if !r.finished() {
		_ = journal.Replace(r.Path(seenFile), seen) // A list is then only out of date.
	}
}

func (r *Run) readSeen() contracts.RemoteSeen {
	seen, _ := journal.ReadJSON[contracts.RemoteSeen](r.Path(seenFile)) // There is none at first.
	return seen
}

// lastSeen reports on a run that has no result here, as it was last heard of.
func (r *Run) lastSeen() *contracts.Report {
	seen := r.readSeen()
	if seen.Report == nil && r.inCluster() {
		seen.Report = queuedReport("")
	}
	report := cmp.Or(seen.Report, &contracts.Report{State: contracts.Starting})
	report.RunID, report.Harness, report.Host = r.ID(), r.Meta.Harness, r.Meta.Host
	if report.State != contracts.Done {
		report.ElapsedS = run.Elapsed(r.Meta.StartedAt, contracts.Now())
	}
	if seen.Trouble != "" {
		report.State, report.Status, report.Provenance = contracts.Unreachable, nil, nil
		report.Why = fmt.Sprintf("%s. It may be going on there; `delegate wait %s` keeps trying", seen.Trouble, r.ID())
		if r.inCluster() && !r.Has(sentFile) {
			report.Why = fmt.Sprintf("%s. It has not begun; `delegate wait %s` keeps trying", seen.Trouble, r.ID())
		}
	}
	return report
}

// locked calls do with one of the run's locks held, unless the run has its result.
func (r *Run) locked(lock string, do func() error) error {
	err := journal.WithLockSoon(r.Path(lock), func() error {
		if r.finished() {
			return nil
		}
		return do()
	})
	if errors.Is(err, journal.ErrBusy) {
		return contracts.Errorf[contracts.Publishing]("another process is exchanging the files of %s with %s; try again",
			r.ID(), r.Meta.Host)
	}
	return err
}
