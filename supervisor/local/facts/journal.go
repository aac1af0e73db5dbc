// Package facts reads and writes what is known of one run on this machine: its
// meta.json and its journal.
package facts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status"
)

// Journal is a run's folder, opened.
type Journal struct {
	journal.Folder
	Meta *contracts.Meta

	// mu guards facts and unwritten.
	mu    sync.Mutex
	facts *status.Facts
	// unwritten holds the entries that a full disk has refused so far.
	unwritten []contracts.Entry
}

// Open reads a run's meta.json. A finished run opens without one.
func Open(folder journal.Folder) (*Journal, error) {
	meta, err := journal.ReadJSON[contracts.Meta](folder.Path(journal.MetaFile))
	known := meta.Format == "" || meta.Format == contracts.RunFormat
	switch {
	case (err != nil || !known) && folder.Has(journal.ResultFile):
	case !known:
		return nil, contracts.Errorf[contracts.NewerFormat]("run %s has the format %q, which this build does not know; upgrade delegate",
			folder.ID(), meta.Format)
	case errors.Is(err, fs.ErrNotExist) || IsJSONError(err):
		return nil, contracts.Refusef("run %s is damaged: its meta.json cannot be read (%v); its files are in %s", folder.ID(), err, folder)
	case err != nil:
		return nil, err
	}
	meta.RunID = folder.ID()
	return &Journal{Folder: folder, Meta: &meta, facts: status.Fold(&meta, nil)}, nil
}

// IsJSONError tells a file that cannot be decoded from one that cannot be read.
func IsJSONError(err error) bool {
	var path *fs.PathError
	return err != nil && !errors.As(err, &path)
}

// Replay reads the journal afresh.
func (j *Journal) Replay() (*status.Facts, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries, err := journal.Replay[contracts.Entry](j.Path(journal.JournalFile))
	if err != nil {
		return nil, err
	}
	j.facts = status.Fold(j.Meta, j.usable(entries))
	return new(*j.facts), nil
}

// Known returns the facts as this process last had them.
func (j *Journal) Known() *status.Facts {
	j.mu.Lock()
	defer j.mu.Unlock()
	return new(*j.facts)
}

// Note records a fact. If the journal cannot take it now it is tried again with
// the next, since an agent must not go unwatched for want of disk space.
func (j *Journal) Note(e contracts.Entry) { _ = j.Record(e, journal.Append) }

// Commit records a fact, and all before it, durably.
func (j *Journal) Commit(e contracts.Entry) error { return j.Record(e, journal.Commit) }

// Record adds a fact with journal.Append or journal.Commit. None follows the terminal one.
func (j *Journal) Record(e contracts.Entry, write func(string, ...contracts.Entry) error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.facts.Terminal != nil {
		return nil
	}
	e.T = cmp.Or(e.T, contracts.Now())
	j.facts.Add(e)
	j.unwritten = append(j.unwritten, e)
	if err := j.flush(write); err != nil {
		return err
	}
	failpoint.At(string(e.Step))
	return nil
}

// Flush writes the facts that a full disk has refused so far.
func (j *Journal) Flush() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.flush(journal.Append)
}

// flush needs mu.
func (j *Journal) flush(write func(string, ...contracts.Entry) error) error {
	if len(j.unwritten) == 0 {
		return nil
	}
	if err := write(j.Path(journal.JournalFile), j.unwritten...); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	j.unwritten = nil
	return nil
}
