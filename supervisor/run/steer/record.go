// Package steer changes the course of a run that is in no flow: it stops the run, and
// resumes its session as a new one. The runs that follow each other so are one piece of work.
package steer

import (
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/run"
)

const (
	recordFile = "steers.jsonl"
	// lockFile is held from before a message is recorded until the next run exists.
	lockFile = "steers.lock"
	format   = "delegate-task.steer.v1"
)

// The steps of a run's record.
const (
	asked = "asked"
	// early marks the messages so far as part of the run's own prompt.
	early     = "early"
	continued = "continued"
	// refused keeps the messages for another steer, but from those who only wait.
	refused   = "refused"
	withdrawn = "withdrawn"
)

type entry struct {
	Format string         `json:"format"`
	T      contracts.Time `json:"t"`
	Step   string         `json:"step"`
	// Next is the id of the run that is to hear the message.
	Next    string `json:"next,omitempty"`
	Message string `json:"message,omitempty"`
	Rewind  bool   `json:"rewind,omitempty"`
}

// record is what has been asked of one run.
type record struct {
	// all has every message, and open those that neither went into the run's own prompt nor were withdrawn.
	all, open []entry
	// next is the run that goes on from this one, once it exists.
	next    string
	refused bool
}

func read(folder journal.Folder) (r record) {
	entries, _ := journal.Replay[entry](folder.Path(recordFile))
	for _, e := range entries {
		switch e.Step {
		case asked:
			r.all, r.open, r.refused = append(r.all, e), append(r.open, e), false
			// A steer may be killed before it has recorded the start.
			if journal.Exists(string(folder.Store().Folder(e.Next))) {
				r.next = e.Next
			}
		case early, withdrawn:
			r.open = nil
		case refused:
			r.refused = true
		case continued:
			r.next = e.Next
		}
	}
	return r
}

// due reports whether messages wait for a run that nobody has started or been refused.
func (r record) due() bool { return len(r.open) > 0 && r.next == "" && !r.refused }

func commit(folder journal.Folder, e entry) error {
	e.Format, e.T = format, contracts.Now()
	if err := journal.Commit(folder.Path(recordFile), e); err != nil {
		return err
	}
	return journal.Sync(string(folder))
}

// Next returns the id of the run that a steer made of this one, or nothing.
func Next(folder journal.Folder) string { return read(folder).next }

// Latest follows steers to the last run that is still stored. Any other id is its own latest.
func Latest(store journal.Store, id string) string {
	for seen := map[string]bool{}; !seen[id]; {
		seen[id] = true
		if _, isID := journal.ParseID(id); !isID {
			break
		}
		if next := Next(store.Folder(id)); next != "" && journal.Exists(string(store.Folder(next))) {
			id = next
		}
	}
	return id
}

// Before returns, oldest first, the stored runs that were steered into this one.
func Before(folder journal.Folder) (runs []journal.Folder) {
	for {
		h, err := run.Open(folder)
		if err != nil || h.Metadata().ParentRunID == nil {
			return runs
		}
		parent := folder.Store().Folder(*h.Metadata().ParentRunID)
		if Next(parent) != folder.ID() || slices.Contains(runs, parent) {
			return runs
		}
		runs, folder = slices.Insert(runs, 0, parent), parent
	}
}

// Early returns the messages that came before a run had its space, as an addition to its task.
// The order of the run's journal decides, so that its supervisor and a steer agree without a lock.
func Early(folder journal.Folder) (text string) {
	all := read(folder).all
	if len(all) == 0 {
		return ""
	}
	for _, e := range run.Entries(folder) {
		if e.Step == contracts.SpaceEntered {
			break
		}
		if e.Step == contracts.Told && e.Index < len(all) {
			text += "\n\n## A later message, which comes first where it differs from the objective\n\n" + all[e.Index].Message + "\n"
		}
	}
	return text
}

// AddEarly puts those messages into the prompt of a run that has just entered its space.
func AddEarly(folder journal.Folder) error {
	text := Early(folder)
	if text == "" {
		return nil
	}
	prompt, err := disk.ReadFile(folder.Path(journal.PromptFile))
	if err != nil {
		return err
	}
	return journal.WriteDurably(folder.Path(journal.PromptFile), append(prompt, text...))
}
