package feed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status"
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/run"
	"delegate/supervisor/todo"
)

// view is what one wait looks at.
type view struct {
	todo.Followed
	store journal.Store
	// marked is the state for which it is known to be whole.
	marked string
}

// arrivals changes when a run or a flow comes or goes.
func arrivals(store journal.Store) string {
	return fmt.Sprint(changedAt(string(store)), changedAt(store.FlowsDir()), nearest(store.Drafts()))
}

func changedAt(path string) (at time.Time) {
	if info, err := os.Stat(path); err == nil {
		at = info.ModTime()
	}
	return at
}

// nearest returns a path if it exists, or else the closest folder above it that does.
func nearest(path string) string {
	for !journal.Exists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return path
}

// state is moved by neither heartbeats, output, nor mail that asks nothing.
func (v view) state() string {
	sum := sha256.New()
	fmt.Fprintln(sum, arrivals(v.store))
	for _, folder := range v.Active {
		fmt.Fprintln(sum, folder, activeState(folder))
	}
	for _, folder := range v.Ended {
		if !slices.Contains(v.Active, folder) {
			fmt.Fprintln(sum, folder, filesIn(folder), disk.Size(folder.Path(journal.JournalFile)))
		}
	}
	for _, file := range v.Files {
		fmt.Fprintln(sum, nearest(file), changedAt(file))
	}
	for _, lock := range v.Locks {
		fmt.Fprintln(sum, nearest(lock), journal.Held(lock))
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

func activeState(folder journal.Folder) string {
	if !journal.IsFlow(folder.ID()) {
		row := run.Describe(folder)
		if row.State != contracts.Starting {
			row.Why = "" // It may count seconds.
		}
		return fmt.Sprint(row.State, row.Why, run.Finished(folder))
	}
	waiting := 0
	if folder.Has(mail.File) {
		waiting = flow.Describe(folder).Waiting
	}
	return fmt.Sprint(disk.Size(folder.Path(journal.JournalFile)), run.Supervised(folder), waiting)
}

func (v view) output() string {
	sum := sha256.New()
	for _, folder := range v.Active {
		for _, name := range filesIn(folder) {
			if name != journal.JournalFile {
				fmt.Fprintln(sum, folder, name, disk.Size(folder.Path(name)))
			}
		}
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// filesIn names a folder's files. Its own time would be moved by those who only read the work.
func filesIn(folder journal.Folder) (names []string) {
	entries, _ := os.ReadDir(string(folder)) // One that has gone has none.
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// statePaths has the drafts in place of the runs folder, to watch which some systems would open every run.
func (v view) statePaths() []string {
	paths := []string{v.store.Drafts()}
	for _, folder := range v.Active {
		if !journal.IsFlow(folder.ID()) && run.Supervised(folder) {
			paths = append(paths, folder.Path(journal.JournalFile)) // Its folder also has the output.
		} else {
			paths = append(paths, string(folder))
		}
	}
	for _, folder := range v.Ended {
		paths = append(paths, string(folder))
	}
	for _, file := range slices.Concat(v.Files, v.Locks) {
		paths = append(paths, filepath.Dir(file))
	}
	return existing(paths)
}

func (v view) outputPaths() (paths []string) {
	for _, folder := range v.Active {
		paths = append(paths, string(folder))
	}
	return existing(paths)
}

func existing(paths []string) []string {
	for i := range paths {
		paths[i] = nearest(paths[i])
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// due is when the state may next change with no event: the period ends, a silent supervisor counts as stalled,
// or a CLI that has none has ended.
func (v view) due() time.Time {
	now := time.Now()
	due := now.Truncate(period).Add(period)
	for _, folder := range v.Active {
		at := changedAt(folder.Path(journal.JournalFile)).Add(status.StalledAfter + settle)
		if !journal.IsFlow(folder.ID()) && !run.Supervised(folder) && run.Describe(folder).State == contracts.Adrift {
			at = now.Add(time.Second)
		}
		if at.After(now) && at.Before(due) {
			due = at
		}
	}
	return due
}
