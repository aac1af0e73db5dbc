package memory

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"delegate/contracts"
	"delegate/contracts/memo"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc"
)

// List describes the memories for work in dir that hold anything.
func List(dir string) ([]printed.ListedMemory, error) {
	folder, err := repositoryFolder(dir)
	if err != nil {
		return nil, err
	}
	names, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rows := []printed.ListedMemory{}
	for _, name := range names {
		if !name.IsDir() {
			continue
		}
		all, err := Memory(filepath.Join(folder, name.Name())).Search(nil, 0)
		if err != nil {
			return nil, err
		}
		row := printed.ListedMemory{Name: all.Name, Dir: all.Dir, Notes: len(all.Notes), Entries: len(all.Entries)}
		for _, l := range lines(all) {
			if l.T.After(row.ChangedAt.Time) {
				row.ChangedAt = l.T
			}
		}
		if row.Notes+row.Entries > 0 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func lines(found printed.Memory) (all []memo.Line) {
	for _, note := range found.Notes {
		all = append(all, note.Line)
	}
	for _, e := range found.Entries {
		all = append(all, e.Line)
	}
	return all
}

// MustExist refuses a name under which nothing was ever stored, since it is most likely mistyped.
func (m Memory) MustExist() error {
	if journal.Exists(string(m)) {
		return nil
	}
	return contracts.Refusef("this repository has no memory %q yet; `delegate memory list` shows those that it has", m.name())
}

// Search returns the notes, and up to limit entries, that hold every word in any letter case.
func (m Memory) Search(words []string, limit int) (printed.Memory, error) {
	holds := func(texts ...string) bool {
		return !slices.ContainsFunc(words, func(word string) bool {
			return !strings.Contains(strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(word))
		})
	}
	return m.filter(limit, func(n memo.Note) bool { return holds(n.ID, n.Text) }, func(e memo.Entry) bool {
		return holds(slices.Concat([]string{e.ID, e.Work, e.Standing(), e.Reason, e.Task, e.FailedCheck, e.Summary}, e.Paths, e.Lessons)...)
	})
}

func (m Memory) filter(limit int, note func(memo.Note) bool, entry func(memo.Entry) bool,
) (found printed.Memory, err error) {
	found = printed.Memory{Name: m.name(), Dir: string(m)}
	if found.Notes, err = m.notes(note); err != nil {
		return found, err
	}
	found.Entries, found.More, err = newest(m.path(entriesFile), limit, entry)
	return found, err
}

// Named returns what the ids name: each a note, an entry, or the entries of a flow or an item. With no id, everything.
func (m Memory) Named(ids []string) (printed.Memory, error) {
	// meant has, for each id that was given, the whole ones that it stands for.
	meant := map[string][]string{}
	named := func(candidates ...string) bool {
		matches := len(ids) == 0
		for _, id := range ids {
			if i := slices.IndexFunc(candidates, func(whole string) bool { return id == whole || id == ShortID(whole) }); i >= 0 {
				meant[id], matches = append(meant[id], candidates[i]), true
			}
		}
		return matches
	}
	found, err := m.filter(0, func(n memo.Note) bool { return named(n.ID) }, func(e memo.Entry) bool {
		flow, _ := journal.SplitItem(e.Work)
		return named(e.ID, e.Work, flow)
	})
	if err != nil {
		return found, err
	}
	for _, id := range ids {
		switch whole := slices.Compact(meant[id]); {
		case len(whole) == 0:
			return found, contracts.Refusef("the memory %s has nothing with the id %q; `delegate memory list %[1]s` shows the ids",
				m.name(), plaintext.Cut(id, 80))
		case len(whole) > 1:
			return found, contracts.Refusef("%s could be %s; give the whole id", id, plaintext.Some(whole))
		}
	}
	return found, nil
}

// Pin adds a note, unless the memory has it. It refuses one that runs could not be sent.
func (m Memory) Pin(text string) (printed.Memory, error) {
	note := memo.Note{Line: newLine("note-" + journal.RandomHex(3)), Text: cleaner()(text, maxText+1)}
	if id := proc.OwnerOf(os.Getenv(proc.RunIDVar)); id != "" {
		note.By = plaintext.OneLine(id, 80)
	}
	switch {
	case note.Text == "" || !utf8.ValidString(text):
		return printed.Memory{}, contracts.Refusef("the note is empty, or is not UTF-8; say in plain text what later runs should know")
	case utf8.RuneCountInString(note.Text) > maxText:
		return printed.Memory{}, contracts.Refusef("the note is over %d characters; put the material in a file, and name that", maxText)
	}
	err := m.locked(func() error {
		notes, err := m.notes(every)
		if err != nil {
			return err
		}
		size := len(noteLine(note))
		for _, old := range notes {
			if old.Text == note.Text {
				note = old
				return nil
			}
			size += len(noteLine(old))
		}
		if size > maxNoteBytes {
			return contracts.Refusef("the notes of %s would take %d bytes of every prompt, and may take %d; "+
				"shorten this one, or drop another with `delegate memory forget %[1]s ID`", m.name(), size, maxNoteBytes)
		}
		return journal.Commit(m.path(notesFile), note)
	})
	return printed.Memory{Name: m.name(), Dir: string(m), Notes: []memo.Note{note}, Entries: []memo.Entry{}}, err
}

// Forget takes what Named finds off the disk, and returns it.
func (m Memory) Forget(ids []string) (gone printed.Memory, err error) {
	err = m.locked(func() error {
		if gone, err = m.Named(ids); err != nil {
			return err
		}
		// The ids stay, or a later change of verdict would bring the text back.
		var forgotten []memo.Line
		isGone := map[string]bool{}
		for _, l := range lines(gone) {
			forgotten, isGone[l.ID] = append(forgotten, newLine(l.ID)), true
		}
		if err := journal.Commit(m.path(forgottenFile), forgotten...); err != nil {
			return err
		}
		leftovers, _ := fs.Glob(os.DirFS(string(m)), journal.TempPattern) // The pattern is sound.
		for _, name := range leftovers {
			if err := disk.Remove(m.path(name)); err != nil {
				return err
			}
		}
		return errors.Join(rewrite(m.path(notesFile), isGone), rewrite(m.path(entriesFile), isGone))
	})
	return gone, err
}

// rewrite swaps in a journal without some ids, and without torn lines, which may hold their text.
// The other lines stay as they are, with any fields that a later release has added.
func rewrite(path string, without map[string]bool) error {
	all, err := journal.Replay[json.RawMessage](path)
	if err != nil {
		return err
	}
	var kept bytes.Buffer
	for _, raw := range all {
		var l memo.Line
		if json.Unmarshal(raw, &l) == nil && !without[l.ID] {
			kept.Write(append(raw, '\n'))
		}
	}
	return journal.WriteDurably(path, kept.Bytes())
}
