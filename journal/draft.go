package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"delegate/journal/disk"
	"delegate/journal/failpoint"
)

// Draft is a folder that nobody can see until it is whole. Windows renames no folder in which
// a file is open, so what must stay open meanwhile lies beside it.
type Draft struct {
	Folder
	final Folder
	// start is the draft's own lock, and then the folder's start lock. It never reads as lost between the two.
	start *Lock
	// logged is set while a crash log lies beside the draft.
	logged bool
}

// The endings of the files beside a draft.
const (
	draftLock = ".lock"
	draftLog  = ".log"
)

// Drafts is the folder from which every run and flow is moved into its place.
func (s Store) Drafts() string { return s.Work("new") }

func (f Folder) besideDraft(ending string) string {
	return filepath.Join(f.Store().Drafts(), f.ID()+ending)
}

// StartLocks are the locks of which a starter holds one, in the order in which it hands them on and a reader must look.
func (f Folder) StartLocks() []string { return []string{f.besideDraft(draftLock), f.Path(StartLock)} }

// Starting is Probe for those.
func (f Folder) Starting() (bool, error) {
	for _, lock := range f.StartLocks() {
		if held, err := Probe(lock); held || err != nil {
			return held, err
		}
	}
	return false, nil
}

// NewDraft begins the folder for id.
func (s Store) NewDraft(id string) (*Draft, error) {
	d := &Draft{Folder: Folder(filepath.Join(s.Drafts(), id)), final: s.Folder(id)}
	err := disk.MakePrivate(string(d.Folder))
	if err == nil {
		d.start, err = Acquire(context.Background(), d.final.besideDraft(draftLock))
	}
	if err == nil {
		err = d.clear()
	}
	if err != nil {
		_ = disk.RemoveAll(string(d.Folder))
		return nil, fmt.Errorf("cannot create a run in %s: %w", s, err)
	}
	return d, nil
}

// clear removes what a killed starter left, for a steer or a flow tries again with the same id. It needs the draft's lock.
func (d *Draft) clear() error {
	left, err := os.ReadDir(string(d.Folder))
	for _, entry := range left {
		err = errors.Join(err, disk.RemoveAll(d.Path(entry.Name())))
	}
	if err != nil {
		d.start.Release()
	}
	return err
}

// Write adds a file to the draft.
func (d *Draft) Write(name string, data []byte) error {
	return os.WriteFile(d.Path(name), data, FileMode)
}

// OpenCrashLog opens the file for a supervisor's stderr.
func (f Folder) OpenCrashLog() (*os.File, error) { return openLog(f.Path(CrashLog)) }

// OpenCrashLog opens a file that follows the draft into its place.
func (d *Draft) OpenCrashLog() (*os.File, error) {
	log, err := openLog(d.final.besideDraft(draftLog))
	d.logged = err == nil
	return log, err
}

func openLog(path string) (*os.File, error) {
	return disk.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, FileMode)
}

// Reveal moves the folder into its place, and takes its start lock.
func (d *Draft) Reveal() error {
	// Made now, so that a full disk cannot stop us once the folder is visible.
	if err := d.Write(StartLock, nil); err != nil {
		return err
	}
	if err := disk.MakePrivate(filepath.Dir(string(d.final))); err != nil {
		return err
	}
	if err := disk.Rename(string(d.Folder), string(d.final)); err != nil {
		return err
	}
	d.Folder = d.final
	failpoint.At("moved_in")
	if d.logged && disk.Rename(d.final.besideDraft(draftLog), d.Path(CrashLog)) == nil {
		d.logged = false
	}
	// Without that lock the draft's own serves until Close.
	if start, err := Acquire(context.Background(), d.Path(StartLock)); err == nil {
		d.start.Release()
		d.start = start
	}
	return nil
}

// Close releases the start lock, and removes a draft that was never revealed. It may be repeated.
func (d *Draft) Close() {
	if d.Folder != d.final {
		_ = disk.RemoveAll(string(d.Folder))
	}
	if d.logged {
		_ = disk.Remove(d.final.besideDraft(draftLog))
	}
	d.start.Release()
	_ = disk.Remove(d.final.besideDraft(draftLock)) // Others only look at it, and nobody waits to take it.
}

func (s Store) tidyDrafts() {
	entries, _ := os.ReadDir(s.Drafts())
	for _, entry := range entries {
		path := filepath.Join(s.Drafts(), entry.Name())
		draft := Folder(path[:len(path)-len(filepath.Ext(path))])
		// A draft is unlocked for a moment as it is made. What a host is being sent has its lock inside.
		info, err := os.Lstat(path)
		if err == nil && time.Since(info.ModTime()) > time.Minute && !Held(string(draft)+draftLock) && !Held(draft.Path(StartLock)) {
			_ = disk.RemoveAll(path)
		}
	}
}
