package todo

import (
	"cmp"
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
	mu               sync.Mutex
	index, flowIndex run.Index
	// runs has only those of which more than their entry has been read.
	runs  map[string]*keptRun
	flows map[string]*keptFlow
	// unfinished has the runs that had no result at the last read.
	unfinished []string
}

type keptRun struct {
	*run.Entry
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

// Runs is run.List, from memory where it can be.
func (r *Reader) Runs() ([]contracts.Listed, error) {
	r.Memory.mu.Lock()
	defer r.Memory.mu.Unlock()
	runs, err := r.Memory.index.Read(r.Store, false)
	return run.Rows(runs), err
}

// read brings the runs and the flows up to date, each oldest first. It needs the Memory's lock.
func (r *Reader) read(judge bool) ([]*run.Entry, []*keptFlow, error) {
	runs, err := r.Memory.index.Read(r.Store, judge)
	if err != nil {
		return nil, nil, err
	}
	ids, err := r.Store.Flows()
	if err != nil {
		return nil, nil, err
	}
	r.suffixes = make(map[string]int, len(runs)+len(ids))
	r.Memory.unfinished = nil
	for _, e := range runs {
		r.suffixes[suffix(e.RunID)]++
		if !e.Final && e.State != contracts.Damaged {
			r.Memory.unfinished = append(r.Memory.unfinished, e.RunID)
		}
	}
	for _, id := range ids {
		r.suffixes[suffix(id)]++
	}
	flows, err := r.readFlows()
	return runs, flows, err
}

// readFlows reads only the flows that the index does not know to be closed.
func (r *Reader) readFlows() ([]*keptFlow, error) {
	var mu sync.Mutex
	before, byID := r.Memory.flows, map[string]*keptFlow{}
	read := func(folder journal.Folder) *keptFlow {
		k := cmp.Or(before[folder.ID()], &keptFlow{})
		r.readFlow(folder, k)
		return k
	}
	entries, err := r.Memory.flowIndex.ReadFlows(r.Store, func(folder journal.Folder) *run.Entry {
		k := read(folder)
		mu.Lock()
		defer mu.Unlock()
		byID[folder.ID()] = k
		return k.entry(folder.ID())
	})
	flows := make([]*keptFlow, len(entries))
	run.EachAtOnce(len(entries), func(i int) {
		switch e := entries[i]; {
		case byID[e.RunID] != nil:
			flows[i] = byID[e.RunID]
		case slices.ContainsFunc(e.Closed, r.mayBeEdited):
			flows[i] = read(r.Store.Folder(e.RunID))
		default:
			flows[i] = r.closedFlow(e)
		}
	})
	for i, e := range entries {
		byID[e.RunID] = flows[i]
	}
	r.Memory.flows = byID
	return flows, err
}
