package queue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
)

func (e entry) clashes(other entry) bool {
	return e.RunID != other.RunID && e.Place == other.Place && (e.Writer || other.Writer)
}

// before reports whether e is waiting, and came first.
func (e entry) before(other entry) bool { return e.Ticket != 0 && e.Ticket < other.Ticket }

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
func (x Index) Enter(m *contracts.Meta, limits Limits, reveal func() error) error {
	me := entryOf(m)
	me.Limits, me.Shares = limits, len(limits) > 0 && !m.Queue
	enterUser := func() error { return x.enterUser(me, reveal) }
	if m.Queue || len(limits) > 0 {
		return x.enqueue(me, enterUser)
	}
	if err := x.save(me); err != nil {
		return err
	}
	return enterUser()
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
	if me.Shares {
		return ""
	}
	all := x.entries()
	// Those in the queue may be waiting for our caller, and it for us.
	jump := slices.ContainsFunc(me.callers(all), func(caller entry) bool { return caller.Place == me.Place })
	// So may one that waits for a place under a limit, wherever our caller works.
	passStrangers := me.Caller != "" && slices.ContainsFunc(all, func(other entry) bool {
		return len(other.Limits) > 0 && other.Place == me.Place && other.before(me) && other.Caller != me.Caller
	})
	// The last in line ends last, so waiting for it wakes us once.
	slices.SortFunc(all, func(a, b entry) int { return cmp.Compare(b.Ticket, a.Ticket) })
	for _, other := range all {
		passed := jump || passStrangers && other.Caller != me.Caller
		ahead := other.Ticket == 0 || other.before(me) && !passed
		if ahead && me.clashes(other) && x.live(other) {
			return other.RunID
		}
	}
	return ""
}

// AwaitTurn returns once a queued run may go to work. It holds neither its tree
// nor a place until it can have both. tell gets the limit that it has begun to
// wait for, in words, and "" if it is back to waiting for its tree.
func (x Index) AwaitTurn(ctx context.Context, id string, tell func(why string)) error {
	me, err := x.read(id)
	for err == nil && me.Ticket != 0 {
		if blocker := x.blocker(me); blocker != "" {
			x.awaitEnd(ctx, entry{RunID: blocker})
		} else if len(me.Limits) > 0 {
			err = x.awaitPlace(ctx, &me, tell)
		} else {
			err = x.locked(ctx, func() error { return x.takeTree(&me) })
		}
		err = cmp.Or(ctx.Err(), err)
	}
	return err
}

// takeTree puts me to work, unless a nested run has just passed it. It needs the lock.
func (x Index) takeTree(me *entry) error {
	if x.blocker(*me) != "" {
		return nil
	}
	me.Ticket = 0
	return x.save(*me)
}
