package local

import (
	"context"
	"errors"
	"io/fs"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
)

// UncollectedFile is in the folder of a run that another machine started and has yet to collect.
const UncollectedFile = "guest"

func (r *Run) Keeps() string {
	if r.Has(UncollectedFile) && (run.Finished(r.Folder) || !run.Supervised(r.Folder)) {
		return "the machine that started it has not collected it; remove " + r.Path(UncollectedFile) + " if it never will"
	}
	if seen, err := r.observe(); err == nil && seen.state.Live() {
		return "it is still " + string(seen.state)
	}
	if !r.KnownFormat() {
		return run.TooNew
	}
	return Damage(r.Folder)
}

// Damage says which part of a run this build cannot read, and so cannot judge.
func Damage(folder journal.Folder) string {
	r, err := Open(folder)
	if err != nil {
		return run.Unreadable(folder, "its meta.json")
	}
	stored, err := run.ReadResult(folder)
	finished := !errors.Is(err, fs.ErrNotExist)
	switch {
	case contracts.Is[contracts.NewerFormat](err):
		return run.TooNew
	case finished && err != nil:
		return run.Unreadable(folder, "its result.json")
	case finished && stored.Host != nil && r.Meta.Format == "":
		// Without it, nobody could remove what that host keeps.
		return run.Unreadable(folder, "its meta.json")
	}
	if f, err := r.Replay(); err != nil || r.Meta.Format == contracts.RunFormat && finished && f.Terminal == nil {
		return run.Unreadable(folder, "its journal")
	}
	if _, err := change.Load(r.Path(journal.GitDir)); err != nil && !errors.Is(err, change.ErrUnmeasured) {
		return run.Unreadable(r.Folder, "its patch")
	}
	return ""
}

// Remove deletes a run that nothing keeps.
func Remove(ctx context.Context, folder journal.Folder) error {
	if r, err := Open(folder); err == nil && !run.Finished(r.Folder) {
		// A lost run may have left processes. Its result is not needed, so a full
		// disk is no obstacle.
		_ = r.recover(ctx, nil)
	}
	queue.Of(folder.Store()).Leave(folder.ID())
	return folder.Store().Remove(folder)
}
