package pod

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"

	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/supervisor/run"
)

// A servingLock is a file on which each server in a pod holds a shared lock, and whose time says
// when the last one left. The end of pid 1 kills them all, so it looks here first.
type servingLock string

func (h home) servingLock() servingLock { return servingLock(h.path("serving.lock")) }

func (l servingLock) touch() error { return os.WriteFile(string(l), []byte("\n"), journal.FileMode) }

func (l servingLock) enter() (leave func(), err error) {
	// A home may be removed from inside, as Linux allows, and a pod is nothing else.
	lock := flock.New(string(l), flock.SetPermissions(journal.FileMode), flock.SetFlag(os.O_CREATE|os.O_RDWR|failpoint.Shared))
	if err := lock.RLock(); err != nil {
		return nil, unwritable(err)
	}
	return func() {
		// A file that went with its home is not made again.
		_ = os.Chtimes(string(l), time.Now(), time.Now())
		_ = lock.Unlock()
	}, nil
}

// awaitEmpty returns once nobody is being served, or ctx has ended.
func (l servingLock) awaitEmpty(ctx context.Context) {
	if lock, err := journal.Acquire(ctx, string(l)); err == nil {
		lock.Release()
	}
}

// awaitEmptyFor is awaitEmpty with a bound.
func (l servingLock) awaitEmptyFor(most time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), most)
	defer cancel()
	l.awaitEmpty(ctx)
}

// awaitIdle returns once a whole period has passed in which nobody was served, or ctx has ended. It only
// compares the file's times with each other, since they may come from a file server's clock.
func (l servingLock) awaitIdle(ctx context.Context, period time.Duration) {
	for ctx.Err() == nil {
		before := l.lastUsed()
		run.Pause(ctx, period)
		l.awaitEmpty(ctx)
		if l.lastUsed().Equal(before) {
			return
		}
	}
}

func (l servingLock) lastUsed() time.Time {
	if info, err := os.Stat(string(l)); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// inUse reports whether somebody is being served.
func (l servingLock) inUse() bool {
	lock := flock.New(string(l), flock.SetFlag(os.O_RDONLY))
	free, _ := lock.TryLock()
	_ = lock.Unlock()
	return !free
}
