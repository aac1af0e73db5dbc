package local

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

// tenant is an unfinished run's entry in the index of live runs, which spares
// `start` from reading every stored run.
type tenant struct {
	Version int    `json:"v"`
	RunID   string `json:"run_id"`
	Caller  string `json:"caller,omitempty"`
	// Place is the real root of the work tree, or outside git the directory.
	Place  string `json:"place"`
	Writer bool   `json:"writer"`
	// Ticket is the run's place in the queue, and zero once it is at work.
	Ticket int64 `json:"ticket,omitempty"`
	// Host is set for a run on another host, which is indexed only for its caller's sake.
	Host string `json:"host,omitempty"`
}

const liveDir = "live"

func tenantOf(m *contracts.Meta) tenant {
	return tenant{
		Version: 1, RunID: m.RunID, Caller: contracts.Value(m.CallerRunID),
		Place:  cmp.Or(contracts.Value(m.Space).Path, m.Checkout, m.Cwd),
		Writer: m.Permission != contracts.Sandbox,
	}
}

func (t tenant) clashes(other tenant) bool {
	return t.RunID != other.RunID && t.Place == other.Place && (t.Writer || other.Writer)
}

func (t tenant) save(store journal.Store) error {
	return journal.Replace(store.Work(liveDir, t.RunID), t)
}

func tenants(store journal.Store) (all []tenant) {
	entries, _ := os.ReadDir(store.Work(liveDir))
	for _, entry := range entries {
		if t, err := journal.ReadJSON[tenant](store.Work(liveDir, entry.Name())); err == nil && t.RunID == entry.Name() {
			all = append(all, t)
		}
	}
	return all
}

func leaveCheckout(folder journal.Folder) { _ = os.Remove(folder.Store().Work(liveDir, folder.ID())) }

// live reports whether something of the tenant's run is executing.
func (t tenant) live(store journal.Store) bool {
	folder := store.Folder(t.RunID)
	if t.Host != "" {
		return folder.Has(journal.MetaFile) && !folder.Has(journal.ResultFile)
	}
	if run.Supervised(folder) {
		return !folder.Has(journal.ResultFile)
	}
	r, err := Open(folder)
	if err != nil {
		return false
	}
	seen, err := r.observe()
	return err == nil && seen.state.Live()
}

// callers returns the live runs that t was started from, directly or not.
func (t tenant) callers(all []tenant) (chain []tenant) {
	for id := t.Caller; len(chain) < len(all); id = chain[len(chain)-1].Caller {
		i := slices.IndexFunc(all, func(other tenant) bool { return other.RunID == id })
		if i < 0 {
			break
		}
		chain = append(chain, all[i])
	}
	return chain
}

// checkQueue refuses a run that would wait for a run that is waiting for it.
func checkQueue(store journal.Store, m *contracts.Meta) error {
	if !m.Queue {
		return nil
	}
	me := tenantOf(m)
	for _, caller := range me.callers(tenants(store)) {
		if me.clashes(caller) && caller.live(store) {
			return contracts.Refusef("--queue would wait for ever for %s, the run that is calling; use --space, or drop --queue", caller.RunID)
		}
	}
	return nil
}

// enterCheckout reveals a new run, indexes it, and warns of those it will blur.
func enterCheckout(folder journal.Folder, m *contracts.Meta, reveal func() error) (warnings []string, err error) {
	store, me := folder.Store(), tenantOf(m)
	if err := os.MkdirAll(store.Work(liveDir), journal.DirMode); err != nil {
		return nil, err
	}
	if m.Queue {
		// A ticket is drawn and shown in one step, or two runs could each think itself first.
		lock, err := journal.Acquire(context.Background(), store.Work("queue.lock"))
		if err != nil {
			return nil, err
		}
		defer lock.Release()
		me.Ticket = time.Now().UnixNano()
		for _, other := range tenants(store) {
			me.Ticket = max(me.Ticket, other.Ticket+1)
		}
	}
	if err := me.save(store); err != nil {
		return nil, err
	}
	if err := reveal(); err != nil || m.Queue || m.Checkout == "" {
		return nil, err
	}
	var others []string
	for _, other := range tenants(store) {
		if me.clashes(other) && other.Ticket == 0 && other.live(store) {
			others = append(others, other.RunID)
		}
	}
	if len(others) == 0 {
		return nil, nil
	}
	if more := len(others) - 3; more > 0 {
		others = append(others[:3], fmt.Sprintf("%d more", more))
	}
	return []string{fmt.Sprintf("this run shares %s with %s, so each may be charged with the other's changes; --space or --queue keeps runs apart",
		me.Place, strings.Join(others, ", "))}, nil
}

// awaitTurn waits until no run that is at work, or ahead in the queue, clashes
// with this one.
func (r *Run) awaitTurn(ctx context.Context) error {
	store := r.Store()
	me, err := journal.ReadJSON[tenant](store.Work(liveDir, r.ID()))
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		all := tenants(store)
		// Those in the queue may be waiting for our caller, and it for us.
		jump := slices.ContainsFunc(me.callers(all), func(caller tenant) bool { return caller.Place == me.Place })
		// The last in line ends last, so waiting for it wakes us once.
		slices.SortFunc(all, func(a, b tenant) int { return cmp.Compare(b.Ticket, a.Ticket) })
		i := slices.IndexFunc(all, func(other tenant) bool {
			return me.clashes(other) && (other.Ticket == 0 || other.Ticket < me.Ticket && !jump) && other.live(store)
		})
		if i < 0 {
			me.Ticket = 0
			r.note(contracts.Entry{Step: contracts.Admitted})
			return me.save(store)
		}
		if ahead, err := Open(store.Folder(all[i].RunID)); err == nil && ahead.Await(ctx) != nil {
			// It may be executing still, and beyond our help: look again in a while.
			pause(ctx, time.Second)
		}
	}
	return ctx.Err()
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// noteOverlaps tells this run's journal, and theirs, of the runs at work in the
// same tree. Each is indexed before it looks, so one of any two sees the other.
func (r *Run) noteOverlaps() {
	if r.Meta.Checkout == "" {
		return
	}
	store, me := r.Store(), tenantOf(r.Meta)
	for _, other := range tenants(store) {
		if other.RunID != me.RunID && other.Place == me.Place && other.Ticket == 0 && other.live(store) {
			r.note(contracts.Entry{Step: contracts.Overlap, RunID: other.RunID})
			theirs := store.Folder(other.RunID).Path(journal.JournalFile)
			_ = journal.Append(theirs, contracts.Entry{T: contracts.Now(), Step: contracts.Overlap, RunID: me.RunID})
		}
	}
}

// IndexRemote lets the run that a remote one was started from find it.
func IndexRemote(store journal.Store, m *contracts.RemoteMeta) error {
	if m.CallerRunID == nil {
		return nil
	}
	if err := os.MkdirAll(store.Work(liveDir), journal.DirMode); err != nil {
		return err
	}
	return tenant{Version: 1, RunID: m.RunID, Caller: *m.CallerRunID, Host: m.Host}.save(store)
}

// LeaveIndex undoes IndexRemote.
func LeaveIndex(folder journal.Folder) { leaveCheckout(folder) }
