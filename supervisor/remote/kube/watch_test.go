package kube

import (
	"testing"
	"time"
)

func TestAQueuedJobIsAskedForNoMoreOftenInALongerQueue(t *testing.T) {
	// The last of a queue, from which five Jobs start each second.
	asks := func(jobs int) (count int) {
		w, f := &watch{}, &followed{pause: pace}
		for w.listeners = jobs; w.listeners > 0; w.listeners -= int(5 * f.pause / time.Second) {
			w.answer(f, observation{}, nil)
			count++
		}
		return count
	}
	if few, many := asks(100), asks(1000); few != 1 || many != 1 {
		t.Errorf("it is asked for %d times among 100, and %d times among 1,000; want once", few, many)
	}
}
