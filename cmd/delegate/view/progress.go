package view

import (
	"sync"
	"time"
)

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
