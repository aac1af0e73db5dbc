package run

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status"
)

// NewsFor is how long the outcome of a run is news. Without a bound, last month's failures would bury what runs now.
const NewsFor = 24 * time.Hour

// Entry is what a list knows of a run or a flow. It never changes once handed out.
type Entry struct {
	contracts.Listed
	// Final is set if the row is from the run's result. Only then are the rest.
	Final, Released bool
	Parent, Caller  string
	// Headline is set only for a run that is known to be accepted.
	Headline string
	judged   bool
	// Closed has the pieces of a flow.
	Closed []Closed
	// stamp was taken before the rest was read. The zero stamp vouches for nothing.
	stamp disk.FileStamp
}

// Closed is a piece of work that needs nothing more. Key is its place in a backlog.
type Closed struct {
	ID, ShortID, Key string
	Landed           bool
}

// IsNews reports whether the run has not ended, or did so of late.
func (e *Entry) IsNews(now time.Time) bool {
	return e.State != contracts.Done || now.Sub(e.StartedAt.Time).Seconds()-e.ElapsedS <= NewsFor.Seconds()
}

// Index spares a list from reading finished runs again. It is only ever derived: the runs folder says which runs
// there are, and an entry counts while the stamp of its run's folder stands. A result and a release both change
// that, so no writer need know of the index. It is for one goroutine at a time.
type Index struct {
	// entries is in the order of the store's ids.
	entries []*Entry
	// unsaved counts the entries that the file lacks.
	unsaved int
}

// worthSaving is the number of results that take as long to read as a large index takes to write.
const worthSaving = 64

// List describes every run, oldest first. One that cannot be read is listed as damaged.
func List(store journal.Store) ([]contracts.Listed, error) {
	entries, err := new(Index).Read(store, false)
	return Rows(entries), err
}

// Rows returns the entries' rows.
func Rows(entries []*Entry) []contracts.Listed {
	rows := make([]contracts.Listed, len(entries))
	for i, e := range entries {
		rows[i] = e.Listed
	}
	return rows
}

// Read returns an entry for every run, oldest first. With judge, each accepted run that is news has its Headline.
func (x *Index) Read(store journal.Store, judge bool) ([]*Entry, error) {
	now := time.Now()
	entries, err := x.read(store, runsIndex, store.Runs, func(e *Entry, folder journal.Folder) *Entry {
		return refreshed(e, folder, judge, now)
	})
	slices.SortStableFunc(entries, func(a, b *Entry) int { return a.StartedAt.Compare(b.StartedAt.Time) })
	return entries, err
}

// ReadFlows is Read for an Index of flows, whose entries count while their journals stand. describe gives a Final entry
// only for a flow that has nothing more to tell.
func (x *Index) ReadFlows(store journal.Store, describe func(journal.Folder) *Entry) ([]*Entry, error) {
	now := time.Now()
	return x.read(store, flowsIndex, store.Flows, func(e *Entry, folder journal.Folder) *Entry {
		if stamp := stampOf(folder.Path(journal.JournalFile), now); !e.holds(stamp) {
			e = describe(folder)
			e.stamp = stamp
		}
		return e
	})
}

func (x *Index) read(store journal.Store, file string, list func() ([]string, error),
	refresh func(*Entry, journal.Folder) *Entry) ([]*Entry, error) {
	var loading sync.WaitGroup
	if x.entries == nil {
		loading.Go(func() { x.entries = loadIndex(store.Work(file)) })
	}
	ids, err := list()
	loading.Wait()
	if err != nil {
		return nil, err
	}
	entries, pruned := match(x.entries, ids)
	var added atomic.Int64
	EachAtOnce(len(ids), func(i int) {
		e := refresh(entries[i], store.Folder(ids[i]))
		if e != entries[i] && e.vouched() {
			added.Add(1)
		}
		entries[i] = e
	})
	x.entries, x.unsaved = entries, x.unsaved+int(added.Load())
	// What was pruned must not leave its task behind.
	if x.unsaved >= worthSaving || pruned && journal.Exists(store.Work(file)) {
		x.unsaved = 0
		_ = saveIndex(store.Work(file), entries) // Without it, the next list reads more.
	}
	return slices.Clone(entries), nil
}

// ForgetPruned takes what has been removed out of the stored indexes.
func ForgetPruned(store journal.Store) {
	_, _ = List(store) // What cannot be listed now is forgotten by the next list.
	_, _ = new(Index).ReadFlows(store, func(journal.Folder) *Entry { return &Entry{} })
}

// match returns each id's entry or nil, and whether any entry is left over. Both lists are in the store's order.
func match(known []*Entry, ids []string) (entries []*Entry, leftOver bool) {
	entries = make([]*Entry, len(ids))
	for i, id := range ids {
		for len(known) > 0 && journal.CompareIDs(known[0].RunID, id) < 0 {
			known, leftOver = known[1:], true
		}
		if len(known) > 0 && known[0].RunID == id {
			entries[i], known = known[0], known[1:]
		}
	}
	return entries, leftOver || len(known) > 0
}

func (e *Entry) vouched() bool { return e != nil && e.Final && e.stamp != disk.FileStamp{} }

func (e *Entry) holds(now disk.FileStamp) bool { return e.vouched() && e.stamp == now }

// stampOf is zero for what has only just changed. Its time is coarse, so the next change might not move it.
func stampOf(path string, now time.Time) disk.FileStamp {
	info, err := disk.Lstat(path)
	if err != nil || now.Sub(info.ModTime()) < 2*time.Second {
		return disk.FileStamp{}
	}
	return disk.StampOf(info)
}

// refreshed returns a run's entry e, which may be nil, if that still holds, and else a new one.
func refreshed(e *Entry, folder journal.Folder, judge bool, now time.Time) *Entry {
	if stamp := stampOf(string(folder), now); !e.holds(stamp) {
		if e = describe(folder); !e.Final {
			return e
		}
		e.Released, e.stamp = Released(folder), stamp
	}
	if !judge || e.judged || contracts.Value(e.Status) != contracts.Successful || !e.IsNews(now) {
		return e
	}
	stored, err := ReadResult(folder)
	if err != nil {
		return e
	}
	e = new(*e)
	e.judged = true
	if status.Accept(&stored.Result) == nil {
		e.Headline = status.Headline(status.Work{Run: &stored.Result})
	}
	return e
}

// EachAtOnce calls do for each number below n, on all the processors. Most calls take less than a goroutine of their own would.
func EachAtOnce(n int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0), 8) {
		workers.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				do(i - 1)
			}
		})
	}
	workers.Wait()
}
