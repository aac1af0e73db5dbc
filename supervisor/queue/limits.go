package queue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run"
)

// Limits says how many runs may be at work at once, by the name of an agent or a CLI.
type Limits map[string]int

// On returns those of the limits that a run counts against: its agent's and its CLI's.
func (l Limits) On(m *contracts.Meta) Limits {
	own := maps.Clone(l)
	maps.DeleteFunc(own, func(name string, _ int) bool { return name != m.Harness && name != contracts.Value(m.Agent) })
	return own
}

// user returns the index of the runs that limits concern, from all the user's runs folders.
func (x Index) user() (Index, error) {
	state, err := journal.StateDir()
	x.dir, x.lock = filepath.Join(state, "limits"), filepath.Join(state, "limits.lock")
	return x, err
}

// enterUser adds a new run to the user's index, if it has a limit or its caller
// does, and then calls reveal.
func (x Index) enterUser(me entry, reveal func() error) error {
	if len(me.Limits) == 0 && me.Caller == "" {
		return reveal()
	}
	me.Folder, me.AwaitsTree = x.folder(me), !me.Shares
	user, err := x.user()
	if len(me.Limits) > 0 {
		if err != nil {
			return err
		}
		if err := user.enqueue(me, reveal); err != nil {
			return fmt.Errorf("`limits` are kept in %s (XDG_STATE_HOME moves it): %w", user.dir, err)
		}
		return nil
	}
	if err := reveal(); err != nil {
		return err
	}
	if err == nil && journal.Exists(user.path(me.Caller)) {
		_ = user.save(me) // A confined run cannot, and has no limit of its own to keep.
	}
	return nil
}

// FreePlace is called when a run's CLI has ended. Its checks need no place, and
// may have to wait for the checks of a run that does.
func (x Index) FreePlace(id string, limits Limits) {
	if len(limits) == 0 {
		return
	}
	user, err := x.user()
	if err != nil {
		return
	}
	if me, err := user.read(id); err == nil {
		me.Limits = nil
		_ = user.save(me) // Failing that, the place is free when the run ends.
	}
}

// shortage is a limit that has no room for a run. Its zero value is none.
type shortage struct {
	name string
	// users have its places, or are about to take them.
	users []entry
}

// shortageAmong compares e's limits with the runs that have places. A run with a
// nested run may be waiting for that, and so through some queue for any other
// nested run: these count only the runs that wait for nobody.
func (e entry) shortageAmong(placed []entry, calling map[string]bool) shortage {
	for _, name := range slices.Sorted(maps.Keys(e.Limits)) {
		users := slices.DeleteFunc(slices.Clone(placed), func(other entry) bool {
			return other.Limits[name] == 0 || e.Caller != "" && calling[other.RunID]
		})
		if len(users) >= e.Limits[name] {
			return shortage{name, users}
		}
	}
	return shortage{}
}

// standing hands out places in the order of arrival, as far as me. A run that does
// not fit holds up none that does. leader is the last run ahead that must go before
// me can, if there is one.
func standing(me entry, live []entry) (short shortage, leader entry) {
	slices.SortFunc(live, func(a, b entry) int { return cmp.Compare(a.Ticket, b.Ticket) })
	calling := map[string]bool{}
	for _, e := range live {
		calling[e.Caller] = true
	}
	var placed []entry
	for _, e := range live {
		switch {
		case e.Ticket == 0:
			placed = append(placed, e)
		case !e.before(me) || e.AwaitsTree:
		case e.shortageAmong(placed, calling).name == "":
			placed = append(placed, e)
		case (e.Caller == "") == (me.Caller == "") && maps.Equal(e.Limits, me.Limits):
			leader = e
		}
	}
	return me.shortageAmong(placed, calling), leader
}

// dropDead returns the live entries, and removes the rest. It needs the lock.
func (x Index) dropDead() []entry {
	return slices.DeleteFunc(x.entries(), func(e entry) bool {
		if x.live(e) {
			return false
		}
		_ = journal.RemoveTree(x.path(e.RunID))
		return true
	})
}

// takePlace puts me to work if it can have both its tree and a place. If it lacks
// its tree there is no shortage, and it keeps its ticket. It needs both locks.
func (x Index) takePlace(user Index, me *entry) (short shortage, leader entry, err error) {
	mine, err := user.read(me.RunID)
	if err != nil {
		// The index has been cleared. Tickets are times, so the store's will do.
		mine = *me
		mine.Folder, mine.AwaitsTree = x.folder(mine), true
	}
	wasAwaitingTree := mine.AwaitsTree
	mine.AwaitsTree = x.blocker(*me) != ""
	if mine.AwaitsTree {
		return short, leader, user.save(mine)
	}
	short, leader = standing(mine, user.dropDead())
	if short.name != "" {
		// A needless write would wake the others, and they us.
		if wasAwaitingTree {
			err = user.save(mine)
		}
		return short, leader, err
	}
	mine.Ticket, me.Ticket = 0, 0
	if err := user.save(mine); err != nil {
		return short, leader, err
	}
	return short, leader, x.save(*me)
}

// awaitPlace returns once me is at work, or has lost its tree to another run. Each
// run waits on the lock of the one ahead, so that only the first in line is woken.
func (x Index) awaitPlace(ctx context.Context, me *entry, tell func(why string)) error {
	user, err := x.user()
	if err != nil {
		return err
	}
	inLine, err := journal.Acquire(ctx, x.folder(*me).Path(journal.QueueLock))
	if err != nil {
		return err
	}
	defer inLine.Release()
	ctx, unwatch := context.WithCancel(ctx)
	defer unwatch()
	var changed <-chan struct{}
	told := ""
	for ctx.Err() == nil {
		var short shortage
		var leader entry
		err := x.locked(ctx, func() error {
			return user.locked(ctx, func() (err error) {
				short, leader, err = x.takePlace(user, me)
				return err
			})
		})
		if err != nil || me.Ticket == 0 {
			return err
		}
		if short.name != told {
			told = short.name
			tell(me.Limits.describe(told))
		}
		switch {
		case short.name == "":
			return nil
		case leader.RunID != "":
			awaitLeader(ctx, leader)
		case changed == nil:
			changed = journal.Watch(ctx, user.dir)
		default:
			x.awaitAny(ctx, short.users, changed)
		}
	}
	return ctx.Err()
}

func (l Limits) describe(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf("queued for a place: `limits` lets %s have %d at work at once", name, l[name])
}

// awaitLeader returns once the run ahead has left the line.
func awaitLeader(ctx context.Context, leader entry) {
	lock := leader.Folder.Path(journal.QueueLock)
	if !journal.Held(lock) {
		// Its supervisor is still starting.
		run.Pause(ctx, 50*time.Millisecond)
		return
	}
	select {
	case <-journal.Released(lock):
	case <-ctx.Done():
	}
}

// awaitAny returns once one of the runs has ended, or the index has changed.
func (x Index) awaitAny(ctx context.Context, runs []entry, changed <-chan struct{}) {
	ctx, wake := context.WithCancel(ctx)
	var all sync.WaitGroup
	for _, e := range runs {
		all.Go(func() {
			x.awaitEnd(ctx, e)
			wake()
		})
	}
	select {
	case <-changed:
	case <-ctx.Done():
	}
	wake()
	// One of them may be publishing a lost run.
	all.Wait()
}
