package local

import (
	"context"
	"errors"
	"path/filepath"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
)

// Changes returns what a finished run changed; with cumulative, together with
// the earlier runs of its space.
func (r *Run) Changes(ctx context.Context, cumulative bool) (change.Set, error) {
	f, err := r.Replay()
	if err != nil {
		return change.Set{}, err
	}
	var runs []string
	if cumulative {
		for _, folder := range contracts.Value(f.Space).Earlier {
			// The runs folder may have been moved since.
			if beside := r.Store().Folder(filepath.Base(folder)); journal.Exists(string(beside)) {
				folder = string(beside)
			}
			runs = append(runs, folder)
		}
	}
	return Compose(ctx, append(runs, string(r.Folder)))
}

// Compose joins the changes of finished runs, given in order by their folders.
func Compose(ctx context.Context, runs []string) (change.Set, error) {
	sets := make([]change.Set, len(runs))
	for i, folder := range runs {
		var err error
		if sets[i], err = changesOf(journal.Folder(folder)); err != nil {
			return change.Set{}, err
		}
	}
	if len(sets) == 1 {
		return sets[0], nil
	}
	return change.Compose(ctx, sets...)
}

func changesOf(folder journal.Folder) (none change.Set, err error) {
	if !journal.Exists(string(folder)) {
		return none, contracts.Refusef("the run %s, whose changes are part of this patch, has been removed; "+
			"`delegate diff` without --cumulative shows one run's", filepath.Base(string(folder)))
	}
	if !folder.Has(journal.ResultFile) {
		return none, contracts.Errorf[contracts.Pending]("%s has no result yet; `delegate wait %[1]s` waits for it", folder.ID())
	}
	set, err := change.Load(folder.Path(journal.GitDir))
	if !errors.Is(err, change.ErrUnmeasured) {
		return set, err
	}
	r, err := Open(folder)
	if err != nil {
		return none, err
	}
	f, err := r.Replay()
	switch {
	case err != nil:
		return none, err
	case !r.Detailed():
		return none, contracts.Refusef("%s has no patch: the Node driver, which ran it, kept none", r.ID())
	case !f.Launched():
		return none, nil
	case contracts.Value(f.Baseline).Root == "":
		return none, contracts.Refusef("%s has no patch: it did not run in a git repository", r.ID())
	}
	return none, contracts.Refusef("%s has no patch, for git could not measure it; `delegate collect %[1]s` says why", r.ID())
}
