package kube

import (
	"context"
	"errors"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run"
)

// reader is the Job through which a process gets at the claim. Its turn is for bringing it up.
type reader struct {
	turn
	mu sync.Mutex
	// users counts those who have it, and those who wait for it.
	users int
	name  string
	// standing is how it stood when it was last seen.
	standing Standing
	seen     time.Time
}

// Reader returns a pod that sees the whole claim, once it is up. All of a process's callers share it, and the last
// call of done deletes it. If ctx ends first, the error says what it was waiting for.
func (c *Cluster) Reader(ctx context.Context) (pod string, done func(), err error) {
	if c.entry.Claim == "" {
		return "", nil, contracts.Refusef("%s has no `claim`, so nothing there outlives its pod", c.Name)
	}
	r := &c.reader
	r.mu.Lock()
	if r.users++; r.users == 1 {
		r.name, r.standing = "reader-"+journal.RandomHex(6), Standing{}
	}
	name := r.name
	r.mu.Unlock()
	done = sync.OnceFunc(func() {
		r.mu.Lock()
		r.users--
		last := r.users == 0
		r.mu.Unlock()
		if last {
			c.discard(ctx, name)
		}
	})
	if pod, err = c.readerUp(ctx, name); err != nil {
		done()
		return "", nil, err
	}
	return pod, done, nil
}

func (c *Cluster) readerUp(ctx context.Context, name string) (string, error) {
	r := &c.reader
	last := func() (Standing, time.Time) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.standing, r.seen
	}
	err := r.take(ctx)
	if err == nil {
		defer r.give()
		var on claim
		// It ends when it is idle, and may be deleted like any pod.
		if standing, seen := last(); standing.Phase == Up && time.Since(seen) < 5*pace {
			return standing.Pod, nil
		} else if on, err = c.readClaim(ctx); err == nil {
			err = c.bringUp(ctx, c.readerDraft(name, on), standing.Phase != "", func(s Standing) bool {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.standing, r.seen = s, time.Now()
				return true
			})
		}
	}
	switch standing, _ := last(); {
	case err == nil && standing.Phase == Up:
		return standing.Pod, nil
	case err == nil:
		return "", contracts.Refusef("%s: the pod that reads the claim cannot start: %s", c.Name, standing.Cause)
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && standing.Phase == Queued:
		return "", c.unreachable("the pod that reads the claim is queued: " + standing.Cause)
	case ctx.Err() != nil:
		return "", c.cutShort(ctx)
	}
	return "", err
}

// bringUp waits until a Job without a run is Up or cannot be, or until goOn says no. goOn is given each Standing.
// made says that the Job may be there from before.
func (c *Cluster) bringUp(ctx context.Context, d draft, made bool, goOn func(Standing) bool) error {
	for pause := pace / 4; ; pause = min(pause*5/4, 5*pace) {
		standing := Standing{Phase: Absent}
		var err error
		if made {
			standing, err = c.Look(ctx, Job{RunID: d.name})
		}
		// One that has ended in good order, or was cut off, says nothing against the next.
		if standing.CutOff != "" || standing.Phase == Ended && standing.ExitCode == 0 {
			standing, err = Standing{Phase: Absent}, c.Delete(ctx, d.name)
		}
		if standing.Phase == Absent && err == nil {
			standing, err = c.create(ctx, d)
		}
		if err != nil || !goOn(standing) || standing.Phase != Queued {
			return err
		}
		if made = true; !run.Pause(ctx, pause) {
			return c.cutShort(ctx)
		}
	}
}

// discard deletes a Job without a run, even after an interrupt. If that fails, it ends by itself.
func (c *Cluster) discard(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer cancel()
	_ = c.Delete(ctx, name)
}
