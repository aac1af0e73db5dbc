package view

import (
	"cmp"
	"sync"
	"time"

	"delegate/contracts"
)

// Activity says in a line what a run is doing, or is empty.
func Activity(r *contracts.Report) string {
	e := contracts.Value(r.Execution)
	waiting := map[contracts.ProgressState]string{
		contracts.ProgressQueued:    "queued behind another run",
		contracts.ProgressPreparing: "preparing",
		contracts.ProgressHeartbeat: "waiting for output",
		contracts.ProgressStalled:   "no event yet",
	}
	return line(cmp.Or(r.Why, contracts.Value(e.Retry), contracts.Value(e.Activity), waiting[e.ProgressState]))
}

// Repeat calls tell during a wait: after first, and then at pauses that double up
// to longest. Once stop has returned, tell is not called again.
func Repeat(first, longest time.Duration, tell func(waited time.Duration)) (stop func()) {
	stopping, began := make(chan struct{}), time.Now()
	var teller sync.WaitGroup
	teller.Go(func() {
		for pause := first; ; pause = min(2*pause, longest) {
			select {
			case <-stopping:
				return
			case <-time.After(pause):
				tell(time.Since(began))
			}
		}
	})
	return func() {
		close(stopping)
		teller.Wait()
	}
}
