package run

import (
	"context"
	"sync"
	"time"

	"delegate/journal"
	"delegate/supervisor/space"
)

// Releases frees a flow's spaces on other hosts as they fall due, and holds nothing up for long.
// In a cluster that takes a pod, so many go together. What it cannot free, `prune` does.
type Releases struct {
	mu     sync.Mutex // guards putOff
	putOff map[Terms][]journal.Folder
	going  sync.WaitGroup
}

// releaseBatch is how many spaces may gather in a cluster before a pod is started for them.
const releaseBatch = 25

// Release returns the spaces that could be freed at once.
func (r *Releases) Release(ctx context.Context, runs []journal.Folder, t Terms) []space.Released {
	soon, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	quick := t
	quick.Quick = true
	released, keeps := Release(soon, runs, quick)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.putOff == nil {
		r.putOff = map[Terms][]journal.Folder{}
	}
	for folder, why := range keeps {
		if why == PutOff {
			r.putOff[t] = append(r.putOff[t], folder)
		}
	}
	if len(r.putOff[t]) >= releaseBatch {
		r.begin(ctx, t)
	}
	return released
}

// begin needs the lock.
func (r *Releases) begin(ctx context.Context, t Terms) {
	runs := r.putOff[t]
	delete(r.putOff, t)
	r.going.Go(func() { Release(ctx, runs, t) })
}

// Finish frees all that has been put off.
func (r *Releases) Finish(ctx context.Context) {
	r.mu.Lock()
	for t := range r.putOff {
		r.begin(ctx, t)
	}
	r.mu.Unlock()
	r.going.Wait()
}
