// Package queue says whose turn it is: in a work tree, under an agent's limit, at a
// repository's checks, and on ports.
package queue

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/run"
)

// entry is an unfinished run's file in the index.
type entry struct {
	Version int    `json:"v"`
	RunID   string `json:"run_id"`
	Caller  string `json:"caller,omitempty"`
	// Place is empty for a run that has no tree on this machine.
	Place  string `json:"place"`
	Writer bool   `json:"writer"`
	// Ticket is the run's position in the queue, and zero once it is at work.
	Ticket int64 `json:"ticket,omitempty"`
	// Host is what earlier releases go by in place of an empty Place.
	Host string `json:"host,omitempty"`
	// Limits are those that the run counts against.
	Limits Limits `json:"limits,omitempty"`
	// Shares marks a run that has its Ticket for its limits alone, and waits for no tree.
	Shares bool `json:"shares,omitempty"`

	// The rest is set only in the user's index, which spans runs folders.
	Folder journal.Folder `json:"folder,omitempty"`
	// AwaitsTree marks a run that could not use a place yet.
	AwaitsTree bool `json:"awaits_tree,omitempty"`
}

const indexDir = "live"

// Place is the real root of a run's work tree, or outside git its directory.
func Place(m *contracts.Meta) string { return cmp.Or(contracts.Value(m.Space).Path, m.Checkout, m.Cwd) }

func entryOf(m *contracts.Meta) entry {
	return entry{
		Version: 1, RunID: m.RunID, Caller: contracts.Value(m.CallerRunID),
		Place: Place(m), Writer: m.Permission != contracts.Sandbox,
	}
}

// Index lists a store's unfinished runs, so that a start need not read every run.
type Index struct {
	store journal.Store
	// dir holds the entries, and lock is held to draw a ticket or to take a turn.
	dir, lock string
	// live reports whether something of an entry's run is executing.
	live func(entry) bool
}

// Of returns the index of a store.
func Of(store journal.Store) Index {
	x := Index{store: store, dir: store.Work(indexDir), lock: store.Work("queue.lock")}
	x.live = func(e entry) bool {
		folder := x.folder(e)
		if e.Place == "" || run.Supervised(folder) {
			return run.Exists(folder) && !run.Finished(folder)
		}
		h, err := run.Open(folder)
		return err == nil && h.Look().State.Live()
	}
	return x
}

func (x Index) folder(e entry) journal.Folder { return cmp.Or(e.Folder, x.store.Folder(e.RunID)) }

func (x Index) path(id string) string { return filepath.Join(x.dir, id) }

func (x Index) read(id string) (entry, error) { return journal.ReadJSON[entry](x.path(id)) }

func (x Index) save(e entry) error {
	if err := disk.MakePrivate(x.dir); err != nil {
		return err
	}
	return journal.Replace(x.path(e.RunID), e)
}

func (x Index) entries() (all []entry) {
	files, _ := os.ReadDir(x.dir)
	for _, file := range files {
		e, err := x.read(file.Name())
		if err == nil && e.RunID == file.Name() {
			all = append(all, e)
		}
	}
	return all
}

// locked calls do while nobody else draws a ticket or takes a turn. A store's
// lock is taken before the user's.
func (x Index) locked(ctx context.Context, do func() error) error {
	if err := disk.MakePrivate(x.dir); err != nil {
		return err
	}
	return journal.WithLock(ctx, x.lock, do)
}

// enqueue puts e last in line, and then calls reveal. A ticket is drawn and shown
// in one step, or two runs could each think itself first.
func (x Index) enqueue(e entry, reveal func() error) error {
	return x.locked(context.Background(), func() error {
		e.Ticket = time.Now().UnixNano()
		for _, other := range x.entries() {
			e.Ticket = max(e.Ticket, other.Ticket+1)
		}
		if err := x.save(e); err != nil {
			return err
		}
		return reveal()
	})
}

// awaitEnd returns once a run has ended, or ctx has, or it is time to look again.
func (x Index) awaitEnd(ctx context.Context, e entry) {
	h, err := run.Open(x.folder(e))
	if err != nil || h.Await(ctx) != nil {
		// It may be executing still, and beyond our help: look again in a while.
		run.Pause(ctx, time.Second)
	}
}

// ids returns the runs whose entries match.
func (x Index) ids(match func(entry) bool) (ids []string) {
	for _, e := range x.entries() {
		if match(e) {
			ids = append(ids, e.RunID)
		}
	}
	return ids
}

// EnterElsewhere indexes a run on another machine, so that its caller can find it.
func (x Index) EnterElsewhere(m *contracts.Meta, host string) error {
	if m.CallerRunID == nil {
		return nil
	}
	return x.save(entry{Version: 1, RunID: m.RunID, Caller: *m.CallerRunID, Host: host})
}

// Leave takes a run out of the index.
func (x Index) Leave(id string) {
	_ = disk.Remove(x.path(id))
	if user, err := x.user(); err == nil {
		_ = disk.Remove(user.path(id))
	}
}

// Sharing returns the other runs that are at work in a run's place.
func (x Index) Sharing(m *contracts.Meta) []string {
	return x.ids(func(e entry) bool { return e.RunID != m.RunID && e.Place == Place(m) && e.Ticket == 0 && x.live(e) })
}

// InUse reports whether any run is at work in a place, or waits for it.
func (x Index) InUse(place string) bool {
	return len(x.ids(func(e entry) bool { return e.Place == place && x.live(e) })) > 0
}

// Dead returns the runs of a place that have stopped without leaving it.
func (x Index) Dead(place string) []string {
	return x.ids(func(e entry) bool { return e.Place == place && !x.live(e) })
}

// StartedBy returns the live runs that were started from inside a run.
func (x Index) StartedBy(id string) []string {
	return x.ids(func(e entry) bool { return e.Caller == id && x.live(e) })
}

// Tidy removes the entries that killed processes left.
func (x Index) Tidy() {
	for _, e := range x.entries() {
		folder := x.store.Folder(e.RunID)
		id, _ := journal.ParseID(e.RunID)
		_, err := os.Stat(string(folder))
		// A run is indexed a moment before its folder appears.
		if run.Finished(folder) || os.IsNotExist(err) && time.Since(id.Time()) > time.Minute {
			x.Leave(e.RunID)
		}
	}
}
