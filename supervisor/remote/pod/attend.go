package pod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/local"
	"delegate/supervisor/proc"
	"delegate/supervisor/remote/pod/layout"
	"delegate/supervisor/remote/serve"
	"delegate/supervisor/run"
)

// These are variables for the tests' sake.
var (
	// orderPatience is how long a pod waits for its run.
	orderPatience = 15 * time.Minute
	// stalledPatience is how long a supervisor may be stalled before it is killed. Nobody else in a pod would.
	stalledPatience = 5 * time.Minute
)

const (
	// lastWords is how long a server gets to reply, once the pod has no more to do.
	lastWords = 10 * time.Second
	// linger is how much of its grace a pod that is told to end spends on waiting for a fetch.
	linger = (layout.GraceSeconds - 5) * time.Second
)

// attend is pid 1 of a run's pod, and returns its exit code. told ends when the pod is to.
func (h home) attend(told context.Context, id string, keep time.Duration) (code int, err error) {
	if err := h.enter(); err != nil {
		return 0, err
	}
	folder := h.store().Folder(id)
	for _, dir := range []string{h.path(podsDir), filepath.Dir(serve.WithdrawnFile(folder))} {
		if err := os.MkdirAll(dir, journal.DirMode); err != nil {
			return 0, unwritable(err)
		}
	}
	alive, err := journal.Acquire(told, h.podLock(id))
	if errors.Is(err, context.Canceled) {
		return layout.ExitTerminated, nil
	} else if err != nil {
		return 0, unwritable(err)
	}
	defer alive.Release()
	graceOver, endGrace := context.WithCancel(context.Background())
	defer endGrace()
	defer context.AfterFunc(told, func() { time.AfterFunc(linger, endGrace) })()

	h.awaitOrder(told, folder)
	if !run.Exists(folder) {
		// A start may be under way, or its refusal on the way to the client.
		h.servingLock().awaitEmptyFor(lastWords)
	}
	if run.Exists(folder) {
		code = h.seeThrough(told, graceOver, folder, keep)
	} else if !journal.Exists(serve.WithdrawnFile(folder)) {
		code = layout.ExitNoOrder
	}
	if told.Err() != nil && code != 0 {
		code = layout.ExitTerminated
	}
	return code, nil
}

// awaitOrder returns once the run has begun or been withdrawn, or nobody has come for too long.
func (h home) awaitOrder(told context.Context, folder journal.Folder) {
	ctx, cancel := context.WithCancel(told)
	defer cancel()
	patience := orderPatience
	go func() {
		h.servingLock().awaitIdle(ctx, patience)
		cancel()
	}()
	withdrawn := serve.WithdrawnFile(folder)
	awaitFiles(ctx, func() bool { return run.Exists(folder) || journal.Exists(withdrawn) }, string(h.store()), filepath.Dir(withdrawn))
}

// seeThrough stays with a run until its result has been fetched, or has waited for keep.
func (h home) seeThrough(told, graceOver context.Context, folder journal.Folder, keep time.Duration) (code int) {
	awaitResult(told, folder, keep)
	if told.Err() != nil && !run.Finished(folder) && run.Exists(folder) {
		code = layout.ExitTerminated
		report(cutOff(folder))
	}
	ctx, cancel := context.WithTimeout(graceOver, keep)
	defer cancel()
	fetched := func() bool { return !folder.Has(local.UncollectedFile) }
	awaitFiles(ctx, fetched, string(folder))
	if !fetched() {
		h.servingLock().awaitEmpty(graceOver) // A fetch may be under way.
	}
	if !fetched() {
		return layout.ExitUnfetched
	}
	h.servingLock().awaitEmptyFor(lastWords)
	return code
}

// awaitResult waits for the run, and recovers it if it is lost. It gives up once that has failed for as long as patience.
func awaitResult(told context.Context, folder journal.Folder, patience time.Duration) {
	var failingSince time.Time
	for told.Err() == nil && run.Exists(folder) && !run.Finished(folder) {
		err := awaitAWhile(told, folder)
		switch {
		case err == nil:
			failingSince = time.Time{}
			continue
		case failingSince.IsZero():
			failingSince = time.Now()
			report(err)
		case time.Since(failingSince) > patience:
			return
		}
		run.Pause(told, 5*time.Second)
	}
}

func awaitAWhile(told context.Context, folder journal.Folder) error {
	r, err := local.Open(folder)
	if err != nil {
		return err
	}
	stalled := r.Look().State == contracts.Stalled
	ctx, cancel := context.WithTimeout(told, stalledPatience)
	defer cancel()
	if err := r.Await(ctx); !errors.Is(err, ctx.Err()) {
		return err
	}
	if stalled && told.Err() == nil && r.Look().State == contracts.Stalled {
		proc.Kill(r.Supervisor(r.Known()))
	}
	return nil
}

// cutOff stops a run as a cancel does, after noting the true cause.
func cutOff(folder journal.Folder) error {
	r, err := local.Open(folder)
	if err != nil {
		return err
	}
	if _, err := r.Replay(); err != nil {
		return err
	}
	r.Note(contracts.Entry{Step: contracts.StopRequested, Primary: contracts.ByPodDeleted, Detail: "its pod was told to end"})
	for {
		if err := r.Cancel(context.Background()); !contracts.Is[contracts.Publishing](err) {
			return err
		}
	}
}

// awaitFiles returns once holds does, which turns on what is in dirs, or ctx has ended.
func awaitFiles(ctx context.Context, holds func() bool, dirs ...string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := journal.Watch(ctx, dirs...)
	for !holds() && ctx.Err() == nil {
		select {
		case <-changed:
		case <-time.After(30 * time.Second): // Some volumes tell of no change.
		case <-ctx.Done():
		}
	}
}

// report puts an error in the pod's log.
func report(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "delegate:", err)
	}
}
