package journal

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"delegate/journal/disk"
)

// Lock is a held exclusive lock. The kernel releases it when its holder dies,
// and the garbage collector when nothing refers to it: defer Release. Its
// file holds no data, which on Windows nobody else could read.
type Lock struct{ file *flock.Flock }

// TryAcquire takes the lock at path, creating its file. It returns nil if another holds it.
func TryAcquire(path string) (*Lock, error) {
	file := flock.New(path, flock.SetPermissions(FileMode))
	if taken, err := try(file.TryLock); !taken {
		return nil, err
	}
	return &Lock{file}, nil
}

// try outlasts another's moment with the lock's file.
func try(lock func() (bool, error)) (taken bool, err error) {
	err = disk.Retry(func() error {
		taken, err = lock()
		return err
	})
	return taken, err
}

// Acquire is TryAcquire that waits for the lock until ctx ends.
func Acquire(ctx context.Context, path string) (*Lock, error) {
	if lock, err := TryAcquire(path); lock != nil || err != nil {
		return lock, err
	}
	lock := &Lock{flock.New(path, flock.SetPermissions(FileMode))}
	// The library's own context calls poll, so block beside it.
	acquired := make(chan error)
	go func() {
		err := disk.Retry(lock.file.Lock)
		select {
		case acquired <- err:
		case <-ctx.Done():
			lock.Release()
		}
	}()
	select {
	case err := <-acquired:
		return lock, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// WithLock calls do with the lock at path held.
func WithLock(ctx context.Context, path string, do func() error) error {
	lock, err := Acquire(ctx, path)
	if err != nil {
		return err
	}
	defer lock.Release()
	return do()
}

// ErrBusy is how WithLockSoon gives up.
var ErrBusy = errors.New("another process holds the lock")

// WithLockSoon is WithLock that waits five seconds, however short the caller's own wait.
func WithLockSoon(path string, do func() error) error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), 5*time.Second, &fs.PathError{Op: "lock", Path: path, Err: ErrBusy})
	defer cancel()
	lock, err := Acquire(ctx, path)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer lock.Release()
	return do()
}

// Held reports whether the lock is yet to be released.
func (l *Lock) Held() bool { return l.file.Locked() }

// Release may be repeated.
func (l *Lock) Release() { _ = l.file.Unlock() }

// readOnly opens a lock without creating it: looking leaves a folder as it was.
func readOnly(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// Probe reports whether a live process holds the lock at path. Nobody holds one
// that has no file.
func Probe(path string) (held bool, err error) {
	lock := readOnly(path)
	free, err := try(lock.TryRLock)
	_ = lock.Unlock()
	if absent(err) {
		return false, nil
	}
	return !free, err
}

// Held is Probe for a caller that acts on a death. A lock that cannot be looked
// at, as when descriptors have run out, counts as held.
func Held(path string) bool {
	held, _ := Probe(path)
	return held
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// releases maps a lock's path to the channel that its waiters share, so that a
// server's abandoned waits do not each keep a thread.
var releases sync.Map

// Released returns a channel that closes when nobody holds the lock at path.
func Released(path string) <-chan struct{} {
	shared, waiting := releases.LoadOrStore(path, make(chan struct{}))
	released := shared.(chan struct{})
	if !waiting {
		go func() {
			lock := readOnly(path)
			for err := lock.RLock(); err != nil && !absent(err); err = lock.RLock() {
				time.Sleep(100 * time.Millisecond)
			}
			releases.Delete(path)
			_ = lock.Unlock()
			close(released)
		}()
	}
	return released
}
