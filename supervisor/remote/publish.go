package remote

import (
	"context"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/status"
	"delegate/supervisor/memory"
	"delegate/supervisor/queue"
	"delegate/supervisor/remote/wire"
)

// GiveUp ends the run here, when its host cannot be made to.
func (r *Run) GiveUp() error {
	defer r.dropFinishedJob(context.Background())
	if r.inCluster() {
		return r.endHere(cancelEntry("given up with no result from "+r.Meta.Host+", where it may go on until its Job is deleted"), mayHaveRun)
	}
	return r.endHere(cancelEntry("given up with no result from "+r.Meta.Host+", where it may go on until its timeout"), mayHaveRun)
}

func cancelEntry(detail string) contracts.Entry {
	return contracts.Entry{Step: contracts.StopRequested, Primary: contracts.ByRelayAborted, Detail: detail}
}

func failureEntry(err error) contracts.Entry {
	return contracts.Entry{Step: contracts.SpawnFailed, Detail: err.Error()}
}

// stopEntry says why a run with a cancel file did not begin.
func (r *Run) stopEntry(when string) contracts.Entry {
	why, _ := disk.ReadFile(r.Path(cancelFile))
	if string(why) == string(contracts.ByTimeout) {
		return contracts.Entry{Step: contracts.StopRequested, Primary: contracts.ByTimeout, Detail: "timed out " + when}
	}
	return cancelEntry("cancelled " + when)
}

// What endHere knows of the host.
const neverRan, mayHaveRun = false, true

// endHere gives a result to a run that its host will not report on.
func (r *Run) endHere(why contracts.Entry, unknown bool) error {
	return r.locked(journal.PublishLock, func() error {
		why.T = contracts.Now()
		entries := []contracts.Entry{{T: r.Meta.StartedAt, Step: contracts.Created}, why}
		terminal, result := status.Conclude(status.Fold(&r.Meta.Meta, entries), r.Folder, why.T, disk.RealPath)
		result.Host = &r.Meta.Host
		// A fetch that was killed may have left some of the host's files.
		stale := []string{journal.JournalFile, journal.GitDir, wire.CumulativeDir}
		if unknown {
			result.ContainmentEvidence = "unknown: the host gave no result"
			result.ConcurrentRuns, result.SparedRuns = nil, nil
		} else {
			stale = append(stale, sentFile)
		}
		for _, name := range stale {
			if err := disk.RemoveAll(r.Path(name)); err != nil {
				return err
			}
		}
		if err := journal.Commit(r.Path(journal.JournalFile), append(entries, terminal)...); err != nil {
			return err
		}
		return r.publish(&result)
	})
}

// publish makes the run an ordinary finished one. It needs the publish lock.
func (r *Run) publish(result *contracts.Result) error {
	memory.Learn(r.Store(), &r.Meta.Meta, result)
	data, err := journal.Encode(result)
	if err != nil {
		return err
	}
	failpoint.At("remote_fetched")
	if err := journal.Publish(r.Path(journal.ResultFile), data); err != nil {
		return err
	}
	for _, name := range []string{orderFile, seenFile, cancelFile, postedFile, cutOffFile, wire.StartDir, incomingDir} {
		_ = disk.RemoveAll(r.Path(name)) // Nothing reads them any more.
	}
	queue.Of(r.Store()).Leave(r.ID())
	return nil
}
