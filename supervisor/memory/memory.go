// Package memory keeps what earlier work in a repository has learnt, and tells it to later runs.
// Writers take a lock. Readers take none and create nothing, so a confined agent can search.
package memory

import (
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/contracts/memo"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options"
)

// Notes have their own journal, so that finding them costs the same however many entries there are.
const (
	entriesFile   = "entries.jsonl"
	notesFile     = "notes.jsonl"
	forgottenFile = "forgotten.jsonl"
	lockFile      = "write.lock"
)

// Memory is the absolute path of one memory's folder, which need not exist.
type Memory string

// Open finds the memory of that name for work in dir.
func Open(dir, name string) (Memory, error) {
	if err := options.CheckMemory("the memory's name", name); err != nil {
		return "", err
	}
	if why := git.Name(name).Unfit(); why != "" {
		return "", contracts.Refusef("%q cannot name a memory, for %s; choose another name", name, why)
	}
	folder, err := repositoryFolder(dir)
	return Memory(filepath.Join(folder, name)), err
}

// repositoryFolder is the same for all worktrees of a repository. Outside one, each directory has its own.
func repositoryFolder(dir string) (string, error) {
	state, err := journal.StateDir()
	if err != nil {
		return "", contracts.Refusef("there is nowhere to keep a memory; set %s", disk.HomeVars)
	}
	owner := disk.RealPath(dir)
	if checkout, ok := git.Locate(dir); ok {
		owner = checkout.CommonDir
	}
	return filepath.Join(state, "memory", git.Sum(owner)[:16]), nil
}

func (m Memory) name() string { return filepath.Base(string(m)) }

func (m Memory) path(file string) string { return filepath.Join(string(m), file) }

func (m Memory) locked(do func() error) error {
	if err := disk.MakePrivate(string(m)); err != nil {
		return err
	}
	return journal.WithLockSoon(m.path(lockFile), do)
}

type line interface{ Common() memo.Line }

// latest passes on the last line of each id, newest first, until each returns false. With an id, only that one's.
func latest[T line](path, id string, each func(T) bool) (unknown error) {
	seen := map[string]bool{}
	err := journal.Backward(path, id, func(record T) bool {
		l := record.Common()
		switch {
		case l.Format != memo.Format && strings.HasPrefix(l.Format, "delegate-task.memory."):
			unknown = contracts.Errorf[contracts.NewerFormat]("%s has the format %q, which this build does not know; upgrade delegate",
				path, plaintext.Cut(l.Format, 80))
			return false
		case l.Format != memo.Format || seen[l.ID] || id != "" && l.ID != id:
			return true
		}
		seen[l.ID] = true
		return each(record)
	})
	if err != nil {
		return err
	}
	return unknown
}

// newest returns up to limit of the lines that match, newest first, and whether there are more. A limit of 0 is none.
func newest[T line](path string, limit int, matches func(T) bool) (found []T, more bool, err error) {
	found = []T{}
	err = latest(path, "", func(record T) bool {
		if !matches(record) {
			return true
		}
		if more = limit > 0 && len(found) == limit; !more {
			found = append(found, record)
		}
		return !more
	})
	return found, more, err
}

// find returns the last line with an id, or nil.
func find[T line](path, id string) (found *T, err error) {
	err = latest(path, id, func(record T) bool {
		found = &record
		return false
	})
	return found, err
}

func every[T line](T) bool { return true }

// notes returns those that match, oldest first.
func (m Memory) notes(matches func(memo.Note) bool) ([]memo.Note, error) {
	notes, _, err := newest(m.path(notesFile), 0, matches)
	slices.Reverse(notes)
	return notes, err
}

func newLine(id string) memo.Line {
	return memo.Line{Format: memo.Format, ID: id, T: contracts.Now()}
}
