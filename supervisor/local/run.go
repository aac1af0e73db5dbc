// Package local is a run on this machine: start, supervise, cancel, collect, prune.
package local

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status"
	"delegate/supervisor/proc"
)

// Run is a run's folder, opened.
type Run struct {
	journal.Folder
	Meta *contracts.Meta

	// mu guards facts and unwritten.
	mu    sync.Mutex
	facts *status.Facts
	// unwritten holds the entries that a full disk has refused so far.
	unwritten []contracts.Entry
}

// Open reads a run's meta.json. A finished run opens without one.
func Open(folder journal.Folder) (*Run, error) {
	meta, err := journal.ReadJSON[contracts.Meta](folder.Path(journal.MetaFile))
	known := meta.Format == "" || meta.Format == contracts.RunFormat
	switch {
	case (err != nil || !known) && folder.Has(journal.ResultFile):
	case !known:
		return nil, contracts.Errorf[contracts.NewerFormat]("run %s has the format %q, which this build does not know; upgrade delegate", folder.ID(), meta.Format)
	case errors.Is(err, fs.ErrNotExist) || isJSONError(err):
		return nil, contracts.Refusef("run %s is damaged: its meta.json cannot be read (%v); its files are in %s", folder.ID(), err, folder)
	case err != nil:
		return nil, err
	}
	meta.RunID = folder.ID()
	return &Run{Folder: folder, Meta: &meta, facts: status.Fold(&meta, nil)}, nil
}

func isJSONError(err error) bool {
	var path *fs.PathError
	return err != nil && !errors.As(err, &path)
}

// legacy reports whether the Node driver made the run. It has no locks, no
// spools and no stored baseline.
func (r *Run) legacy() bool { return r.Meta.Format == "" }

// replay reads the journal afresh.
func (r *Run) replay() (*status.Facts, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries, err := journal.Replay[contracts.Entry](r.Path(journal.JournalFile))
	if err != nil {
		return nil, err
	}
	// The Node driver's terminal entry has none of the facts before it that a result
	// is made of, so only one that follows our own sweep counts.
	if r.legacy() {
		swept := false
		entries = slices.DeleteFunc(entries, func(e contracts.Entry) bool {
			swept = swept || e.Step == contracts.Swept
			return e.Step == contracts.Terminal && !swept
		})
	}
	r.facts = status.Fold(r.Meta, entries)
	return new(*r.facts), nil
}

// known returns the facts as this process last had them.
func (r *Run) known() *status.Facts {
	r.mu.Lock()
	defer r.mu.Unlock()
	return new(*r.facts)
}

// note records a fact. If the journal cannot take it now it is tried again with
// the next, since an agent must not go unwatched for want of disk space.
func (r *Run) note(e contracts.Entry) { _ = r.record(e, journal.Append) }

// commit records a fact, and all before it, durably.
func (r *Run) commit(e contracts.Entry) error { return r.record(e, journal.Commit) }

func (r *Run) record(e contracts.Entry, write func(string, ...contracts.Entry) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.facts.Terminal != nil {
		return nil
	}
	e.T = contracts.Now()
	r.facts.Add(e)
	r.unwritten = append(r.unwritten, e)
	if err := r.flush(write); err != nil {
		return err
	}
	failpoint.At(string(e.Step))
	return nil
}

// flush needs mu.
func (r *Run) flush(write func(string, ...contracts.Entry) error) error {
	if len(r.unwritten) == 0 {
		return nil
	}
	if err := write(r.Path(journal.JournalFile), r.unwritten...); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	r.unwritten = nil
	return nil
}

// identity returns the process that an entry names.
func (r *Run) identity(e *contracts.Entry) contracts.Process {
	switch {
	case e == nil:
		return contracts.Process{}
	case r.legacy():
		return proc.IdentifyAt(e.PID, e.T.Time)
	}
	return e.Process
}
