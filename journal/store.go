package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"delegate/contracts"
	"delegate/journal/failpoint"
	"delegate/journal/plaintext"
)

// RunsDirVar names the variable that says where the store is.
const RunsDirVar = "DELEGATE_RUNS_DIR"

// Store is the absolute path of the runs folder.
type Store string

const flowsDir = "flows"

// StateDir is where delegate keeps its state by default.
func StateDir() (string, error) {
	// The XDG specification has a relative path ignored.
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "delegate"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", contracts.Refusef("there is nowhere to keep runs and spaces: set HOME or XDG_STATE_HOME, or for runs alone %s",
			RunsDirVar)
	}
	return filepath.Join(home, ".local", "state", "delegate"), nil
}

// OpenStore finds the runs folder. It creates nothing.
func OpenStore() (Store, error) {
	dir := os.Getenv(RunsDirVar)
	if dir == "" {
		state, err := StateDir()
		return Store(filepath.Join(state, "runs")), err
	}
	dir, err := filepath.Abs(dir)
	info, statErr := os.Stat(dir)
	if statErr == nil && !info.IsDir() || errors.Is(statErr, syscall.ENOTDIR) {
		return "", contracts.Refusef("%s is %q, which is not a folder; name a folder or unset it", RunsDirVar, dir)
	}
	return Store(dir), err
}

// Folder is where a well-formed id's files are.
func (s Store) Folder(id string) Folder {
	if IsFlow(id) {
		return Folder(filepath.Join(string(s), flowsDir, id))
	}
	return Folder(filepath.Join(string(s), id))
}

// Find returns the folder of an id that came from outside.
func (s Store) Find(id string) (Folder, error) {
	if _, ok := ParseID(id); !ok {
		return "", contracts.Refusef("%q is not a run id, which looks like codex-20260131120000-a1b2c3; `delegate list` shows them",
			plaintext.Cut(id, 80))
	}
	folder := s.Folder(id)
	info, err := os.Stat(string(folder))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return "", contracts.Refusef("unknown run %s: it is not in %s; `delegate list` shows the runs there", id, s)
	}
	return folder, err
}

// Work names a path in the store's own working area, which holds no runs.
func (s Store) Work(elem ...string) string {
	return filepath.Join(append([]string{string(s), ".work"}, elem...)...)
}

// Runs lists the ids of the runs, oldest first to the second.
func (s Store) Runs() ([]string, error) { return listIDs(string(s), false) }

// Flows lists the ids of the flows, oldest first to the second.
func (s Store) Flows() ([]string, error) { return listIDs(filepath.Join(string(s), flowsDir), true) }

// ForeignEntry names something in the runs folder that is not ours, if there is any.
// Hidden names do not count, since both we and the system make them.
func (s Store) ForeignEntry() string {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		name := entry.Name()
		if _, ours := ParseID(name); !ours && name != flowsDir && name[0] != '.' {
			return name
		}
	}
	return ""
}

func listIDs(path string, flows bool) ([]string, error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		if _, ok := ParseID(entry.Name()); ok && entry.IsDir() && IsFlow(entry.Name()) == flows {
			ids = append(ids, entry.Name())
		}
	}
	slices.SortFunc(ids, CompareIDs)
	return ids, err
}

// CompareIDs orders well-formed ids by their time.
func CompareIDs(a, b string) int {
	const timeAndSuffix = len(stampLayout) + 7
	return cmp.Compare(a[len(a)-timeAndSuffix:], b[len(b)-timeAndSuffix:])
}

// Draft is a folder that nobody can see until it is whole.
type Draft struct {
	Folder
	final Folder
	// start is held from before the folder is visible, so that it never reads as lost.
	start *Lock
}

// Drafts is the folder from which every run and flow is moved into its place.
func (s Store) Drafts() string { return s.Work("new") }

// Reverted is an empty file that is written anew at each revert, for nobody watches work that has left the list.
func (s Store) Reverted() string { return s.Work("reverted") }

// NewDraft begins the folder for id.
func (s Store) NewDraft(id string) (*Draft, error) {
	d := &Draft{Folder: Folder(filepath.Join(s.Drafts(), id)), final: s.Folder(id)}
	err := os.MkdirAll(string(d.Folder), DirMode)
	if err == nil {
		d.start, err = Acquire(context.Background(), d.Path(StartLock))
	}
	if err != nil {
		_ = os.RemoveAll(string(d.Folder))
		return nil, fmt.Errorf("cannot create a run in %s: %w", s, err)
	}
	return d, nil
}

// Write adds a file to the draft.
func (d *Draft) Write(name string, data []byte) error {
	return os.WriteFile(d.Path(name), data, FileMode)
}

// Reveal moves the folder into its place.
func (d *Draft) Reveal() error {
	if err := os.MkdirAll(filepath.Dir(string(d.final)), DirMode); err != nil {
		return err
	}
	err := os.Rename(string(d.Folder), string(d.final))
	if err == nil {
		d.Folder = d.final
	}
	return err
}

// Close releases the start lock, and removes a draft that was never revealed.
func (d *Draft) Close() {
	if d.Folder != d.final {
		_ = os.RemoveAll(string(d.Folder))
	}
	d.start.Release()
}

// Remove deletes a folder. It leaves its place in one step, so that a removal
// that is cut short leaves no half run.
func (s Store) Remove(f Folder) error {
	// Renaming within the store needs no free block, so it works on a full disk.
	trash := filepath.Join(string(s), ".trash-"+f.ID())
	if err := os.Rename(string(f), trash); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	failpoint.At("pruning")
	return RemoveTree(trash)
}

// Tidy removes what killed processes left half made or half removed.
func (s Store) Tidy() {
	trash, _ := fs.Glob(os.DirFS(string(s)), ".trash-*")
	for _, name := range trash {
		_ = RemoveTree(filepath.Join(string(s), name))
	}
	drafts, _ := os.ReadDir(s.Drafts())
	for _, draft := range drafts {
		path := filepath.Join(s.Drafts(), draft.Name())
		// A draft is unlocked for a moment as it is made.
		info, err := draft.Info()
		if err == nil && time.Since(info.ModTime()) > time.Minute && !Held(Folder(path).Path(StartLock)) {
			_ = os.RemoveAll(path)
		}
	}
}

// RemoveTree is os.RemoveAll that also takes read-only folders, such as Go's module
// cache makes, and tries again while a dying process still writes there.
func RemoveTree(path string) (err error) {
	for attempt := range 5 {
		if err = os.RemoveAll(path); err == nil {
			break
		}
		_ = filepath.WalkDir(path, func(dir string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = os.Chmod(dir, DirMode)
			}
			return nil
		})
		time.Sleep(time.Duration(attempt) * 50 * time.Millisecond)
	}
	return err
}
