package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/status"
	"delegate/supervisor/memory"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
	"delegate/supervisor/run/quota"
)

// publishPatience is how long we wait for another process to publish.
const publishPatience = 5 * time.Second

func (r *Run) errPublishing() error {
	return contracts.Errorf[contracts.Publishing]("another process is publishing the result of %s; try again", r.ID())
}

// underPublishLock calls do as the run's only writer, unless it has a result.
func (r *Run) underPublishLock(ctx context.Context, do func() error) error {
	// A short wait by the caller is no reason to give up on a publisher.
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), publishPatience)
	defer cancel()
	lock, err := journal.Acquire(patience, r.Path(journal.PublishLock))
	if errors.Is(err, context.DeadlineExceeded) {
		return r.errPublishing()
	} else if errors.Is(err, fs.ErrNotExist) {
		return r.ErrRemoved(r.Meta.Cwd)
	} else if err != nil {
		return err
	}
	defer lock.Release()
	free := r.AwaitClaimant(patience)
	switch {
	case run.Finished(r.Folder):
		return nil
	case !free:
		return r.errPublishing()
	}
	return do()
}

// publish turns the journal into result.json. It needs the publish lock.
func (r *Run) publish() error {
	if err := r.Flush(); err != nil {
		return err
	}
	// Other runs add to the journal too, so the file is what counts.
	f, err := r.Replay()
	if err != nil {
		return err
	}
	terminal, result := status.Conclude(f, r.Folder, contracts.Now(), disk.RealPath)
	if err := r.Commit(terminal); err != nil {
		return err
	}
	memory.Learn(r.Store(), f.Meta, &result)
	data, err := journal.Encode(result)
	if err != nil {
		return err
	}
	quota.Learn(r.Store(), f)
	// The journal now holds all that they did, and no result may stand beside raw output.
	r.removeWorkingFiles()
	failpoint.At("cleaned")
	if err := journal.Publish(r.Path(journal.ResultFile), data); err != nil {
		return err
	}
	failpoint.At("published")
	queue.Of(r.Store()).Leave(r.ID())
	return nil
}

func (r *Run) removeWorkingFiles() {
	names := []string{journal.StdoutSpool, journal.StderrSpool, journal.CheckpointFile, journal.FingerprintsFile,
		journal.ProgressFile, journal.GapFile, journal.SharedFile, journal.SharedDir,
		journal.TraceFile, journal.TempDir, journal.ProofDir}
	if info, err := os.Stat(r.Path(journal.CrashLog)); err == nil && info.Size() == 0 {
		names = append(names, journal.CrashLog)
	}
	// With no listing, every name is tried.
	if entries, err := os.ReadDir(string(r.Folder)); err == nil {
		var present []string
		for _, entry := range entries {
			if temp, _ := filepath.Match(journal.TempPattern, entry.Name()); temp || slices.Contains(names, entry.Name()) {
				present = append(present, entry.Name())
			}
		}
		names = present
	}
	for _, name := range names {
		if err := journal.RemoveTree(r.Path(name)); disk.InUse(err) {
			_ = os.Truncate(r.Path(name), 0) // A viewer may keep a file from going, and still let it be emptied.
		}
	}
	_ = disk.Remove(r.Path(journal.ScratchDir)) // Only if the CLI left nothing there.
}
