package remote

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// jobsDir has a file for each run that may have a Job, so that one which a kill has left is found without opening every run.
const jobsDir = "jobs"

func (r *Run) hasJob() bool { return journal.Exists(r.Store().Work(jobsDir, r.ID())) }

func (r *Run) noteJob() error {
	if r.hasJob() {
		return nil
	}
	if err := disk.MakePrivate(r.Store().Work(jobsDir)); err != nil {
		return err
	}
	return journal.WriteDurably(r.Store().Work(jobsDir, r.ID()), nil)
}

// dropJob is seen through even if the caller has been interrupted.
func (l podLink) dropJob(ctx context.Context, r *Run) error {
	if !r.hasJob() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer cancel()
	failpoint.At("remote_deleting_job")
	if err := l.cluster.Delete(ctx, r.ID()); err != nil {
		return conn.APITrouble(l.host, err)
	}
	return disk.RemoveAll(r.Store().Work(jobsDir, r.ID()))
}

// dropFinishedJob deletes the Job of a run whose result is here. If that fails, a later sweep does.
func (r *Run) dropFinishedJob(ctx context.Context) {
	if l, ok := r.link().(podLink); ok && !r.offline && r.finished() {
		_ = l.dropJob(ctx, r)
	}
}

// Sweep deletes the Jobs that finished runs still have.
func Sweep(ctx context.Context, store journal.Store) {
	entries, _ := os.ReadDir(store.Work(jobsDir))
	var all sync.WaitGroup
	for _, entry := range entries {
		folder := store.Folder(entry.Name())
		if _, isID := journal.ParseID(entry.Name()); isID && !run.Exists(folder) {
			_ = disk.Remove(store.Work(jobsDir, entry.Name())) // Nothing says where its Job is, and that ends by itself.
		} else if run.Finished(folder) {
			all.Go(func() {
				if r := Open(folder); r != nil {
					r.dropFinishedJob(ctx)
				}
			})
		}
	}
	all.Wait()
}

// sweptAt is when this process last swept while it waited, in Unix seconds.
var sweptAt atomic.Int64

// sweepSoon sweeps once a minute, for a Job that was left may hold the place that a queued run waits for.
func sweepSoon(ctx context.Context, store journal.Store) {
	if last, now := sweptAt.Load(), time.Now().Unix(); now-last >= 60 && sweptAt.CompareAndSwap(last, now) {
		Sweep(ctx, store)
	}
}

// onClaim reports whether a claim may have something of the run. One that its pod refused has left the repository there.
func (r *Run) onClaim() bool {
	return r.inCluster() && r.Meta.Via.Kubernetes.Claim != "" && (r.Has(sentFile) || r.Has(podFile))
}

// readerTimeout is how long a release waits for the cluster to make room for a reader.
const readerTimeout = 2 * time.Minute

// release deletes the runs' Jobs, and has one reader free what they keep on the claim.
func (l podLink) release(ctx context.Context, runs []*Run, t run.Terms) (wire.Released, error) {
	got := wire.Released{Kept: map[string]string{}}
	store := runs[0].Store()
	if t.Quick {
		for _, r := range runs {
			got.Kept[r.ID()] = run.PutOff
		}
		return got, nil
	}
	if !t.DryRun {
		// A prune must not end while a flow's own release still has a reader there.
		lock, err := journal.Acquire(ctx, store.Work("reader.lock"))
		if err != nil {
			return got, err
		}
		defer lock.Release()
		Sweep(ctx, store)
	}
	homes := map[string][]*Run{}
	for _, r := range runs {
		switch {
		case r.hasJob() && !t.DryRun:
			got.Kept[r.ID()] = "its Job cannot be deleted now, and `delegate doctor --on " + l.host + "` says why; " +
				"if the cluster is gone for good, remove " + string(r.Folder)
		case r.onClaim() && (t.Runs || r.Has(sentFile) && !r.Has(freedFile)) && !r.Has(removedFile):
			homes[r.Meta.Home] = append(homes[r.Meta.Home], r)
		}
	}
	// A preview starts no pod for what it can tell from here.
	maps.DeleteFunc(homes, func(_ string, runs []*Run) bool {
		known := t.DryRun && !slices.ContainsFunc(runs, func(r *Run) bool { return !r.Has(journal.GitDir) })
		if s := runs[0].Space(); known && s.Name != "" && !runs[0].Has(freedFile) {
			got.Spaces = append(got.Spaces, space.Released{Space: s})
		}
		return known
	})
	if len(homes) == 0 {
		return got, nil
	}
	waiting, cancel := context.WithTimeout(ctx, readerTimeout)
	defer cancel()
	pod, done, err := l.cluster.Reader(waiting)
	if err != nil {
		return got, err
	}
	defer done()
	defer forgetHistory(store)
	var mu sync.Mutex // guards got
	var all sync.WaitGroup
	turns := make(chan struct{}, 4)
	for home, runs := range homes {
		turns <- struct{}{}
		all.Go(func() {
			defer func() { <-turns }()
			one, err := askRelease(ctx, runs, t, func(ctx context.Context) (*conn.Conn, error) {
				c, err := conn.DialPod(ctx, l.host, l.cluster, pod, home)
				if err == nil && !t.DryRun {
					recoverGivenUp(c, runs)
				}
				return c, err
			})
			mu.Lock()
			defer mu.Unlock()
			got.Spaces = append(got.Spaces, one.Spaces...)
			for _, r := range runs {
				if why := one.Kept[r.ID()]; err != nil {
					got.Kept[r.ID()] = err.Error()
				} else if strings.HasPrefix(why, wire.NeverCollected) {
					// The pod's own remedy would need a shell there.
					got.Kept[r.ID()] = fmt.Sprintf("%s; go on from it with --resume %s, or drop it with `delegate discard %[2]s --force`",
						wire.NeverCollected, r.ID())
				} else if why != "" {
					got.Kept[r.ID()] = why
				} else if !t.DryRun {
					r.noteFreed(t)
				}
			}
		})
	}
	all.Wait()
	return got, nil
}

// recoverGivenUp has a reader give a result to the runs that were never fetched. If their pods were killed, nobody else would.
func recoverGivenUp(c *conn.Conn, runs []*Run) {
	for _, r := range runs {
		if r.Has(sentFile) && !r.Has(journal.GitDir) {
			_, _ = c.Call(wire.Request{Op: wire.OpFollow, RunID: r.ID(), Collect: true}, nil, nil) // The release tells of a failure.
		}
	}
}

// noteFreed spares a later release its reader.
func (r *Run) noteFreed(t run.Terms) {
	_ = r.touch(freedFile)
	if t.Runs {
		_ = r.touch(removedFile)
	}
}
