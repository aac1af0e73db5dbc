package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status/gitstate"
	"delegate/supervisor/run"
)

// Keeps says why a run must outlive `prune`, or is empty.
func Keeps(folder journal.Folder) string {
	if !folder.Has(journal.ResultFile) && (journal.Held(folder.Path(journal.StartLock)) || journal.Held(folder.Path(journal.AliveLock))) {
		return "it is still running"
	}
	if folder.Has(GuestFile) {
		return "the machine that started it has not collected it; remove " + folder.Path(GuestFile) + " if it never will"
	}
	if folder.Has(OrderFile) && !folder.Has(journal.ResultFile) || folder.Has(SentFile) {
		return "it is on another host"
	}
	r, err := Open(folder)
	if contracts.Is[contracts.NewerFormat](err) {
		return "a newer release of delegate made it"
	} else if err != nil {
		return Unreadable(folder, "its meta.json")
	}
	if seen, err := r.observe(); err == nil && seen.state.Live() {
		return "it is still " + string(seen.state)
	}
	return r.unread()
}

// unread says which part of a run this build cannot read, and so cannot judge.
func (r *Run) unread() string {
	ours := r.Meta.Format == contracts.RunFormat
	_, err := run.ReadResult(r.Folder)
	finished := !errors.Is(err, fs.ErrNotExist)
	switch {
	case contracts.Is[contracts.NewerFormat](err) || !ours && !r.legacy() && r.Meta.Format != contracts.RemoteFormat:
		return "a newer release of delegate made it"
	case finished && err != nil:
		return Unreadable(r.Folder, "its result.json")
	}
	if f, err := r.replay(); err != nil || ours && finished && f.Terminal == nil {
		return Unreadable(r.Folder, "its journal")
	}
	if _, err := gitstate.Load(r.Path(journal.GitDir)); err != nil && !errors.Is(err, gitstate.ErrUnmeasured) {
		return Unreadable(r.Folder, "its patch")
	}
	return ""
}

// Unreadable is the reason to keep a run or a flow of which some part cannot be read.
func Unreadable(folder journal.Folder, part string) string {
	return part + " cannot be read; `rm -r " + plaintext.ShellWord(string(folder)) + "` gives it up"
}

// Remove deletes a run that nothing keeps.
func Remove(ctx context.Context, folder journal.Folder) error {
	if r, err := Open(folder); err == nil && !r.Has(journal.ResultFile) {
		// A lost run may have left processes. Its result is not needed, so a full
		// disk is no obstacle.
		_ = r.settle(ctx, nil)
	}
	leaveCheckout(folder)
	return folder.Store().Remove(folder)
}

// Tidy removes what killed processes left in the store's working area.
func Tidy(store journal.Store) {
	store.Tidy()
	for _, t := range tenants(store) {
		folder := store.Folder(t.RunID)
		_, err := os.Stat(string(folder))
		// A run is indexed a moment before its folder appears.
		id, _ := journal.ParseID(t.RunID)
		if folder.Has(journal.ResultFile) || errors.Is(err, fs.ErrNotExist) && time.Since(id.Time()) > time.Minute {
			leaveCheckout(folder)
		}
	}
}
