// Package review keeps what a person has seen of a piece of work, and tells what has changed since.
package review

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/run"
)

const seenFormat = "delegate-task.seen.v1"

// Notes is the folder of what one person has seen and written of a piece. It lies in the
// folder of the piece's run or flow, and so is pruned with that.
type Notes string

// NotesOf returns those of a run, a flow or an item.
func NotesOf(store journal.Store, id string) Notes {
	owner, item := journal.SplitItem(id)
	if item != "" {
		item = "item." + item // Alone, a name such as aux is a device on Windows.
	}
	return Notes(filepath.Join(store.Folder(owner).Path("review"), item))
}

// Seen is the version that was shown last.
type Seen struct {
	Format string         `json:"format"`
	At     contracts.Time `json:"at"`
	Run    string         `json:"run_id"`
	Base   string         `json:"base"`
	// Repos has the bases of the further repositories.
	Repos []contracts.Repo `json:"repos,omitempty"`
	// Digest names the store, beside the record, that has its patch.
	Digest string `json:"digest"`
	set    change.Set
}

func (n Notes) record() string { return filepath.Join(string(n), "seen.json") }

func (n Notes) store(digest string) string {
	return filepath.Join(string(n), "seen-"+filepath.Base(digest))
}

// Seen returns nil if nothing was seen, or the record cannot be read: all is then shown as new.
func (n Notes) Seen() *Seen {
	seen, err := journal.ReadJSON[Seen](n.record())
	if err != nil || seen.Format != seenFormat {
		return nil
	}
	if seen.set, err = change.Load(n.store(seen.Digest)); err != nil {
		return nil
	}
	return &seen
}

// PadOf also has the ids that a piece had before its first run: its space's earlier runs, and what an item was made from.
func PadOf(store journal.Store, id string, runs []string) (pad Pad) {
	ids := []string{id}
	if len(runs) > 0 {
		first := store.Folder(runs[0])
		ids = append(ids, first.ID())
		if flowID := run.Describe(first).FlowID; flowID != nil {
			ids = append(ids, *flowID)
		}
		for _, earlier := range slices.Backward(run.EarlierIDs(first)) {
			ids = append(ids, earlier)
		}
	}
	for _, id := range ids {
		if notes := NotesOf(store, id); !slices.Contains(pad, notes) {
			pad = append(pad, notes)
		}
	}
	return pad
}

// LastSeen returns what was shown last, under any of the piece's ids.
func (p Pad) LastSeen() *Seen {
	for _, notes := range p {
		if seen := notes.Seen(); seen != nil {
			return seen
		}
	}
	return nil
}

// SetSeen notes that a patch on the bases of a space has been shown.
func (n Notes) SetSeen(set change.Set, on contracts.Space, runID string) error {
	seen := Seen{Format: seenFormat, At: contracts.Now(), Run: runID, Base: on.Base, Repos: on.Repos, Digest: set.Digest()}
	before := n.Seen()
	if before != nil && before.Digest == seen.Digest && before.Run == runID {
		return nil
	}
	if err := disk.MakePrivate(n.store(seen.Digest)); err != nil {
		return err
	}
	if err := set.Save(n.store(seen.Digest)); err != nil {
		return err
	}
	if err := journal.WriteJSON(n.record(), seen); err != nil || before == nil || before.Digest == seen.Digest {
		return err
	}
	return disk.RemoveAll(n.store(before.Digest))
}

// Since returns what the work's author changed between the version that was seen and now, a patch on
// the bases of a space. What was seen is first moved to those, so that others' commits do not show.
func (s *Seen) Since(ctx context.Context, root string, now change.Set, on contracts.Space) (change.Set, error) {
	since, then := now, contracts.Space{Base: s.Base, Repos: s.Repos}.All()
	for _, repo := range on.All() {
		prefix, base := git.Name(repo.Prefix), repo.Base
		if slices.ContainsFunc(then, func(was contracts.Repo) bool { return was.Prefix == repo.Prefix && was.Base == base }) {
			base = ""
		}
		part, err := between(ctx, repo.From(root), s.set.In(prefix), now.In(prefix), base)
		if err != nil {
			return since, err
		}
		since = since.With(prefix, part)
	}
	return since, nil
}

// between is Since for one repository. base is empty unless it has changed.
func between(ctx context.Context, root string, was, now change.Set, base string) (since change.Set, err error) {
	if checkout, ok := git.Locate(root); ok && base != "" {
		dropped := was.Without(now.Names())
		// Without the commit, a file that the branch has taken in meanwhile shows as taken back.
		if moved, _, err := gitstate.Onto(ctx, checkout, dropped, base); err == nil {
			was = was.Without(dropped.Names())
			since = moved.Reversed()
		}
	}
	since.Changes = append(since.Changes, was.Without(now.Names()).Reversed().Changes...)
	for _, file := range now.Changes {
		if old, seen := was.Find(file.Path); seen {
			if file.Before, _, err = change.MergeMarked(ctx, old.Before, file.Before, old.After); err != nil {
				return since, err
			}
		}
		since.Changes = append(since.Changes, file)
	}
	slices.SortFunc(since.Changes, func(a, b change.File) int { return strings.Compare(string(a.Path), string(b.Path)) })
	return since.Only(func(file change.File) bool { return !file.Undone() }), nil
}
