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
