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

// A door is a file on which each server in a pod holds a shared lock, and whose time says
// when the last one left. The end of pid 1 kills them all, so it looks here first.
type door string

func (h home) door() door { return door(h.path("serving.lock")) }

func (d door) touch() error { return os.WriteFile(string(d), []byte("\n"), journal.FileMode) }

func (d door) enter() (leave func(), err error) {
	// A home may be removed from inside, as Linux allows, and a pod is nothing else.
	lock := flock.New(string(d), flock.SetPermissions(journal.FileMode), flock.SetFlag(os.O_CREATE|os.O_RDWR|failpoint.Shared))
	if err := lock.RLock(); err != nil {
		return nil, unwritable(err)
	}
	return func() {
		// A door that went with its home is not made again.
		_ = os.Chtimes(string(d), time.Now(), time.Now())
		_ = lock.Unlock()
	}, nil
}

// awaitEmpty returns once nobody is being served, or ctx has ended.
func (d door) awaitEmpty(ctx context.Context) {
	if lock, err := journal.Acquire(ctx, string(d)); err == nil {
		lock.Release()
	}
}

// awaitEmptyFor is awaitEmpty with a bound.
func (d door) awaitEmptyFor(most time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), most)
	defer cancel()
	d.awaitEmpty(ctx)
}

// awaitIdle returns once a whole period has passed in which nobody was served, or ctx has ended. It only
// compares the file's times with each other, since they may come from a file server's clock.
func (d door) awaitIdle(ctx context.Context, period time.Duration) {
	for ctx.Err() == nil {
		before := d.lastUsed()
		run.Pause(ctx, period)
		d.awaitEmpty(ctx)
		if d.lastUsed().Equal(before) {
			return
		}
	}
}

func (d door) lastUsed() time.Time {
	if info, err := os.Stat(string(d)); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// inUse reports whether somebody is being served.
func (d door) inUse() bool {
	lock := flock.New(string(d), flock.SetFlag(os.O_RDONLY))
	free, _ := lock.TryLock()
	_ = lock.Unlock()
	return !free
}
