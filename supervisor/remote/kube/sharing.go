package kube

import (
	"context"
	"sync"
	"time"
)

// turns lets a few go ahead at once. Unlike with a mutex, the wait ends with its context.
type turns chan struct{}

func (t turns) take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turns) give() { <-t }

// turn is a mutex of that kind.
type turn struct {
	once sync.Once
	turns
}

func (t *turn) take(ctx context.Context) error {
	t.once.Do(func() { t.turns = make(turns, 1) })
	return t.turns.take(ctx)
}

// remembered is an answer of the cluster's that many runs need.
type remembered[T any] struct {
	turn
	value T
	err   error
	// asked is when the answer came, and lasts for how long it holds.
	asked time.Time
	lasts time.Duration
}

// get asks unless the last answer still holds. A failure holds only for those who waited for it.
func (r *remembered[T]) get(ctx context.Context, ask func() (T, time.Duration, error)) (none T, _ error) {
	began := time.Now()
	if err := r.take(ctx); err != nil {
		return none, err
	}
	defer r.give()
	if r.asked.After(began) || r.err == nil && time.Since(r.asked) < r.lasts {
		return r.value, r.err
	}
	value, lasts, err := ask()
	if ctx.Err() == nil {
		r.value, r.err, r.asked, r.lasts = value, err, time.Now(), lasts
	}
	return value, err
}

// batcher gathers the names that come while a call is under way, for one call after it.
type batcher[T any] struct {
	turn
	mu   sync.Mutex
	next *batch[T]
}

type batch[T any] struct {
	ids []string
	// These need the turn.
	done  bool
	value T
	err   error
}

// join returns the outcome of a call of do that had ids among others, and began after join did.
func (b *batcher[T]) join(ctx context.Context, ids []string, do func(all []string) (T, error)) (none T, _ error) {
	b.mu.Lock()
	if b.next == nil {
		b.next = &batch[T]{}
	}
	mine := b.next
	mine.ids = append(mine.ids, ids...)
	b.mu.Unlock()
	if err := b.take(ctx); err != nil {
		return none, err
	}
	defer b.give()
	if !mine.done {
		b.mu.Lock()
		if b.next == mine {
			b.next = nil
		}
		b.mu.Unlock()
		mine.value, mine.err = do(mine.ids)
		// If our own time was up, the next in the batch tries in theirs.
		mine.done = ctx.Err() == nil
	}
	return mine.value, mine.err
}
