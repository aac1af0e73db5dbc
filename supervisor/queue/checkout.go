package queue

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run"
)

func (e entry) clashes(other entry) bool {
	return e.RunID != other.RunID && e.Place == other.Place && (e.Writer || other.Writer)
}

// callers returns the runs that e was started from, directly or not.
func (e entry) callers(all []entry) (chain []entry) {
	for id := e.Caller; len(chain) < len(all); id = chain[len(chain)-1].Caller {
		i := slices.IndexFunc(all, func(other entry) bool { return other.RunID == id })
		if i < 0 {
			break
		}
		chain = append(chain, all[i])
	}
	return chain
}

// CheckDeadlock refuses a run that would queue behind a run that is waiting for it.
func (x Index) CheckDeadlock(m *contracts.Meta) error {
	if !m.Queue {
		return nil
	}
	me := entryOf(m)
	for _, caller := range me.callers(x.entries()) {
		if me.clashes(caller) && x.live(caller) {
			return contracts.Refusef("--queue would wait for ever for %s, the run that is calling; use --space, or drop --queue",
				caller.RunID)
		}
	}
	return nil
}

// Enter indexes a new run, and then calls reveal to make its folder visible.
func (x Index) Enter(m *contracts.Meta, reveal func() error) error {
	me := entryOf(m)
	if m.Queue {
		if err := os.MkdirAll(x.store.Work(), journal.DirMode); err != nil {
			return err
		}
		// A ticket is drawn and shown in one step, or two runs could each think itself first.
		lock, err := journal.Acquire(context.Background(), x.store.Work("queue.lock"))
		if err != nil {
			return err
		}
		defer lock.Release()
		me.Ticket = time.Now().UnixNano()
		for _, other := range x.entries() {
			me.Ticket = max(me.Ticket, other.Ticket+1)
		}
	}
	if err := x.save(me); err != nil {
		return err
	}
	return reveal()
}

// Warnings names the runs whose changes git cannot tell from a new run's.
func (x Index) Warnings(m *contracts.Meta) []string {
	if m.Queue || m.Checkout == "" {
		return nil
	}
	me := entryOf(m)
	others := x.ids(func(e entry) bool { return me.clashes(e) && e.Ticket == 0 && x.live(e) })
	if len(others) == 0 {
		return nil
	}
	if len(others) > 3 {
		others = append(others[:3], fmt.Sprintf("%d more", len(others)-3))
	}
	return []string{fmt.Sprintf("this run shares %s with %s, so each may be charged with the other's changes; "+
		"--space or --queue keeps runs apart", me.Place, strings.Join(others, ", "))}
}

// blocker returns a run that is at work, or ahead in the queue, and clashes with
// me. It is empty when it is my turn.
func (x Index) blocker(me entry) string {
	all := x.entries()
	// Those in the queue may be waiting for our caller, and it for us.
	jump := slices.ContainsFunc(me.callers(all), func(caller entry) bool { return caller.Place == me.Place })
	// The last in line ends last, so waiting for it wakes us once.
	slices.SortFunc(all, func(a, b entry) int { return cmp.Compare(b.Ticket, a.Ticket) })
	for _, other := range all {
		ahead := other.Ticket == 0 || other.Ticket < me.Ticket && !jump
		if ahead && me.clashes(other) && x.live(other) {
			return other.RunID
		}
	}
	return ""
}

// AwaitTurn returns once a queued run may go to work.
func (x Index) AwaitTurn(ctx context.Context, id string) error {
	me, err := journal.ReadJSON[entry](x.store.Work(indexDir, id))
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		blocker := x.blocker(me)
		if blocker == "" {
			me.Ticket = 0
			return x.save(me)
		}
		h, err := run.Open(x.store.Folder(blocker))
		if err != nil || h.Await(ctx) != nil {
			// It may be executing still, and beyond our help: look again in a while.
			run.Pause(ctx, time.Second)
		}
	}
	return ctx.Err()
}
