package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/logs"
	"delegate/status"
	"delegate/status/gitstate"
	"delegate/supervisor/local/prepare"
	"delegate/supervisor/proc"
	"delegate/supervisor/proc/pages"
	"delegate/supervisor/proc/spare"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
	"delegate/supervisor/run/quota"
	"delegate/supervisor/space"
)

// supervision is a run as its own supervisor holds it.
type supervision struct {
	*Run
	order    prepare.Order
	secrets  []string
	redactor *logs.Redactor
	// kept is what --keep-background has let live, which a check's sweep spares.
	kept []proc.Info
	// port is the first of the run's ports, and freePorts is set while it holds them.
	port      int
	freePorts func()
	// checkWrites is what the checks had written when the last one passed.
	checkWrites space.Writes
	// looked is the last look at the space, until anything may have written there.
	looked *gitstate.StatusCache
	// companion is nil outside a flow.
	companion run.Companion
}

// Supervise is the detached process of a run. Whatever it cannot record is left
// to the next `collect`, which finds the run lost.
func Supervise(join run.Join) error {
	// One long line would otherwise double the heap that the collector aims for.
	debug.SetMemoryLimit(26 << 20)
	pages.ShedCode()
	// `start` is waiting, so all that can comes after the reply.
	listen := sync.OnceValue(proc.BecomeSupervisor)
	go listen()
	order, err := proc.Receive[prepare.Order]()
	if err != nil {
		return err
	}
	alive, err := takeOver(order.Folder)
	signals := listen()
	proc.Reply(err)
	if err != nil {
		return err
	}
	// Released by hand: waiters need not wait for this process to be torn down.
	defer alive.Release()
	failpoint.At("acknowledged")
	journal.Expect[contracts.Entry]()
	proc.AdoptOrphans()
	r, err := Open(order.Folder)
	if err != nil {
		return err
	}
	if f, err := r.Replay(); err != nil || f.Terminal != nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	go func() {
		cancel(fmt.Errorf("cancelled: the supervisor got %s", proc.SignalName(<-signals)))
	}()
	go func() {
		for range time.Tick(status.BeatEvery) {
			// Nobody could watch or cancel the agent any more.
			if _, err := os.Stat(string(r.Folder)); errors.Is(err, fs.ErrNotExist) {
				cancel(errors.New("cancelled: the run's folder was removed"))
			}
			r.Note(contracts.Entry{Step: contracts.Heartbeat})
		}
	}()
	if order.Borrowed != nil {
		go func() {
			<-journal.Released(order.Borrowed.Lock)
			cancel(errors.New("cancelled: the command that waited for it has ended"))
		}()
	}

	s := &supervision{Run: r, order: order, secrets: order.Secrets()}
	s.redactor = logs.NewRedactor(s.secrets)
	if r.Meta.FlowID != nil {
		s.companion = join(ctx, r.Folder, *r.Meta.FlowID)
		defer func() {
			alive.Release()
			s.companion.Ended()
		}()
	}
	if err := s.work(ctx); err != nil {
		return err
	}
	r.leaveSpace(context.Background(), nil)
	lock, err := journal.Acquire(context.Background(), r.Path(journal.PublishLock))
	if err != nil {
		return err
	}
	defer lock.Release()
	return r.publish()
}

// takeOver makes this process the run's sign of life.
func takeOver(folder journal.Folder) (alive *journal.Lock, err error) {
	if err := spare.Assume(folder.ID(), string(folder.Store()), folder.OpenCrashLog); err != nil {
		return nil, err
	}
	failpoint.At("ordered")
	patience, cancel := context.WithTimeout(context.Background(), publishPatience)
	defer cancel()
	if alive, err = journal.Acquire(context.Background(), folder.Path(journal.AliveLock)); err != nil {
		return nil, err
	}
	// If `start` was killed a moment ago, a collector may have found the run lost.
	publishing, err := journal.Acquire(patience, folder.Path(journal.PublishLock))
	if err != nil {
		return nil, err
	}
	defer publishing.Release()
	if run.Finished(folder) {
		return nil, errors.New("the run has already been collected")
	}
	started := contracts.Opening{T: contracts.Now(), Step: contracts.SupervisorStarted, Process: proc.Identify(os.Getpid())}
	err = journal.Append(folder.Path(journal.JournalFile), started)
	failpoint.At(string(started.Step))
	return alive, err
}

// These spare a CLI that ends at once, or says little, the cost of giving memory back.
const (
	shedAfter  = 10 * time.Millisecond
	muchOutput = 1 << 20
)

// work takes the run from the queue to its last check. ctx ends at a cancel.
func (s *supervision) work(ctx context.Context) error {
	if s.order.Waits(s.Meta) {
		tell := func(why string) { s.Note(contracts.Entry{Step: contracts.Queued, Detail: why}) }
		if err := queue.Of(s.Store()).AwaitTurn(ctx, s.ID(), tell); err != nil {
			return s.neverLaunched(ctx, contracts.SpawnFailed, err)
		}
		s.Note(contracts.Entry{Step: contracts.Admitted})
	}
	if s.Meta.Queue || s.Meta.Space != nil {
		s.collectLost(ctx)
	}
	defer s.releasePorts()
	if s.Meta.Space != nil {
		if err := s.takePorts(); err != nil {
			return s.neverLaunched(ctx, contracts.SpawnFailed, err)
		}
		if err := s.enterSpace(ctx); err != nil {
			return s.neverLaunched(ctx, contracts.SetupFailed, err)
		}
	}
	kills := proc.OOMKills()
	cli, err := s.launch(ctx)
	if err != nil {
		return s.neverLaunched(ctx, contracts.SpawnFailed, err)
	}
	awaitVersion := s.learnVersion(ctx)
	defer awaitVersion()

	shedding := time.AfterFunc(shedAfter, pages.Shed)
	cli.Follow(ctx, s.sweepUp)
	shedding.Stop()
	// Following, closing and checking each need other memory.
	giveBack := func() {
		if cli.Bytes() > muchOutput {
			debug.FreeOSMemory()
			pages.Shed()
		}
	}
	giveBack()
	// A CLI that ended well has got over any kill, which must not excuse a failed check.
	if exit := contracts.Value(contracts.Value(s.Known().Exited).Exit); exit.Code == nil || *exit.Code != 0 {
		s.noteOOM(kills, "of the run")
	}
	queue.Of(s.Store()).FreePlace(s.ID(), s.order.Limits)
	var readErr error
	var reading sync.WaitGroup
	reading.Go(func() {
		readErr = cli.Finish(ctx, cli.Disconnect(len(s.kept) > 0))
		quota.Learn(s.Store(), s.Known())
	})
	// A cancel does not cut the closing snapshot short.
	closing := context.WithoutCancel(ctx)
	cache := &gitstate.StatusCache{}
	if len(s.Meta.Verify) == 0 && !s.Meta.Scores() {
		// Nothing more will be written, so the space's snapshot can be taken beside the run's.
		reading.Go(func() { s.leaveSpace(closing, cache) })
	} else if s.Meta.Space != nil && s.aloneInTree() {
		s.looked = cache
	}
	err = s.measure(closing, false, cache)
	reading.Wait()
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	giveBack()
	return s.checkAndProve(ctx)
}

// collectLost publishes the lost runs of the tree that this run is to have to
// itself. Their leftovers may still be writing, and a closing snapshot taken any
// later would charge them with our work.
func (s *supervision) collectLost(ctx context.Context) {
	for _, id := range queue.Of(s.Store()).Dead(queue.Place(s.Meta)) {
		if lost, err := Open(s.Store().Folder(id)); err == nil {
			_, _ = lost.Collect(ctx, false) // Its own collector will meet the same error.
		}
	}
}

// neverLaunched records why the run ends before its CLI.
func (s *supervision) neverLaunched(ctx context.Context, step contracts.Step, cause error) error {
	s.stopFilters()
	if ctx.Err() != nil {
		s.noteCancel(ctx)
		// A process that is on record would pass for a CLI whose work was not measured.
		if s.Known().Child == nil {
			return nil
		}
	}
	return s.Commit(contracts.Entry{Step: step, Detail: s.redactor.Log(cause.Error())})
}

// stopFilters follows a git that was stopped. A filter that left its process group has outlived it.
func (s *supervision) stopFilters() {
	tree := s.tree(nil)
	tree.Spared = s.kept
	tree.Stop()
}

func (s *supervision) noteCancel(ctx context.Context) {
	s.Note(contracts.Entry{Step: contracts.StopRequested, Primary: contracts.ByRelayAborted, Detail: context.Cause(ctx).Error()})
}
