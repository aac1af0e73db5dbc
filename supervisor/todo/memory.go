package todo

import (
	"os"
	"slices"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run"
)

// Memory keeps what has finished in one runs folder, so that a process which lists it again reads only what may have changed.
type Memory struct {
	// mu makes lists take turns, so that several at once do not each read it all.
	mu    sync.Mutex
	runs  map[string]*keptRun
	flows map[string]*keptFlow
}

type keptRun struct {
	row contracts.Listed
	// final is set once row is from the result, which never changes.
	final   bool
	lineage *lineage
	// piece lacks what became of its landing, and holds for as long as stamp does.
	piece *Piece
	stamp stamp
}

type keptFlow struct {
	caller, cwd string
	checkout    *string
	repos       []contracts.Repo
	ended       bool
	// pieces are as a keptRun's. A flow that cannot be read has none.
	pieces []*Piece
	stamp  stamp
}

// stamp says when a piece's folder and one more file were last changed. The zero stamp vouches for nothing.
type stamp struct {
	changed [2]int64
	shortID string
}

// stampOf is to be called before the files are read. file may be empty.
func stampOf(shortID string, folder journal.Folder, file string) stamp {
	s := stamp{shortID: shortID}
	for i, path := range []string{string(folder), file} {
		if path == "" {
			continue
		}
		// A file's time is coarse: a change just after this look might not move it.
		info, err := os.Stat(path)
		if err != nil || time.Since(info.ModTime()).Abs() < 2*time.Second {
			return stamp{}
		}
		s.changed[i] = info.ModTime().UnixNano()
	}
	return s
}

func (s stamp) holds(now stamp) bool { return s == now && s != stamp{} }

// keep leaves an entry for each of the ids and no other, and returns them in that order.
func keep[T keptRun | keptFlow](kept *map[string]*T, ids []string) []*T {
	entries, byID := make([]*T, len(ids)), make(map[string]*T, len(ids))
	for i, id := range ids {
		if entries[i] = (*kept)[id]; entries[i] == nil {
			entries[i] = new(T)
		}
		byID[id] = entries[i]
	}
	*kept = byID
	return entries
}

// readRuns brings the runs' rows up to date, and returns them oldest first. It needs the Memory's lock.
func (r *Reader) readRuns() ([]*keptRun, error) {
	ids, err := r.Store.Runs()
	runs := keep(&r.Memory.runs, ids)
	eachAtOnce(len(ids), func(i int) {
		if k := runs[i]; !k.final {
			folder := r.Store.Folder(ids[i])
			// A run on another host may be known to have ended before its result is here.
			fetched := k.row.Host != "" && run.Finished(folder)
			k.row, k.lineage = run.Describe(folder), nil
			k.final = k.row.State == contracts.Done && (k.row.Host == "" || fetched)
		}
	})
	slices.SortStableFunc(runs, func(a, b *keptRun) int { return a.row.StartedAt.Compare(b.row.StartedAt.Time) })
	return runs, err
}

// Runs is run.List, from memory where it can be.
func (r *Reader) Runs() ([]contracts.Listed, error) {
	r.Memory.mu.Lock()
	defer r.Memory.mu.Unlock()
	runs, err := r.readRuns()
	rows := make([]contracts.Listed, len(runs))
	for i, k := range runs {
		rows[i] = k.row
	}
	return rows, err
}

// read brings the runs and the flows up to date, each oldest first. It needs the Memory's lock.
func (r *Reader) read() ([]*keptRun, []*keptFlow, error) {
	runs, err := r.readRuns()
	if err != nil {
		return nil, nil, err
	}
	ids, err := r.Store.Flows()
	if err != nil {
		return nil, nil, err
	}
	r.suffixes = make(map[string]int, len(runs)+len(ids))
	for _, k := range runs {
		r.suffixes[suffix(k.row.RunID)]++
	}
	for _, id := range ids {
		r.suffixes[suffix(id)]++
	}
	flows := keep(&r.Memory.flows, ids)
	eachAtOnce(len(ids), func(i int) { r.readFlow(r.Store.Folder(ids[i]), flows[i]) })
	return runs, flows, nil
}
