package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/disk"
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
	home := disk.StateHome()
	if home == "" {
		return "", contracts.Refusef("there is nowhere to keep runs and spaces: set %s, or for runs alone %s", disk.HomeVars, RunsDirVar)
	}
	return filepath.Join(home, "delegate"), nil
}

// OpenStore finds the runs folder. It creates nothing.
func OpenStore() (Store, error) {
	dir := os.Getenv(RunsDirVar)
	if dir == "" {
		state, err := StateDir()
		return Store(filepath.Join(state, "runs")), err
	}
	dir, err := filepath.Abs(dir)
	if blocked(dir) {
		return "", contracts.Refusef("%s is %q, which is not a folder; name a folder or unset it", RunsDirVar, dir)
	}
	return Store(dir), err
}

// blocked reports whether a file stands at path, or in the way to it.
func blocked(path string) bool {
	if info, err := os.Stat(path); err == nil {
		return !info.IsDir()
	}
	return filepath.Dir(path) != path && blocked(filepath.Dir(path))
}

// Folder is where a well-formed id's files are.
func (s Store) Folder(id string) Folder {
	if IsFlow(id) {
		return Folder(filepath.Join(s.FlowsDir(), id))
	}
	return Folder(filepath.Join(string(s), id))
}

// FlowsDir holds the flows' folders.
func (s Store) FlowsDir() string { return filepath.Join(string(s), flowsDir) }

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
func (s Store) Flows() ([]string, error) { return listIDs(s.FlowsDir(), true) }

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
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1) // os.ReadDir would sort them too.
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
	if order := strings.Compare(a[len(a)-timeAndSuffix:], b[len(b)-timeAndSuffix:]); order != 0 {
		return order
	}
	return strings.Compare(a, b)
}

// Reverted is an empty file that is written anew at each revert, for nobody watches work that has left the list.
func (s Store) Reverted() string { return s.Work("reverted") }

// Remove deletes a folder. It leaves its place in one step, so that a removal
// that is cut short leaves no half run. The caller must have nothing open in it, not even a lock.
func (s Store) Remove(f Folder) error {
	// Renaming within the store needs no free block, so it works on a full disk.
	trash := filepath.Join(string(s), ".trash-"+f.ID())
	if err := disk.Rename(string(f), trash); errors.Is(err, fs.ErrNotExist) {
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
	temporary, _ := fs.Glob(os.DirFS(s.Work()), ".*"+TempPattern)
	for _, name := range temporary {
		if info, err := os.Lstat(s.Work(name)); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = disk.Remove(s.Work(name))
		}
	}
	s.tidyDrafts()
}

// RemoveTree is os.RemoveAll that also takes read-only folders, such as Go's module
// cache makes, and tries again while a dying process still writes there.
func RemoveTree(path string) (err error) {
	for attempt := range 5 {
		if err = disk.RemoveAll(path); err == nil || disk.InUse(err) {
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
