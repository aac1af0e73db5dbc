package local

import (
	"context"
	"slices"
	"sync"

	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/supervisor/local/named"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
	"delegate/supervisor/space/unsaved"
)

// SpaceInUse reports whether any run is live in the space at path.
func SpaceInUse(path string, runs []string) bool {
	return slices.ContainsFunc(runs, func(folder string) bool {
		return queue.Of(journal.Folder(folder).Store()).InUse(path)
	})
}

// ReleaseSpace removes a space, if its runs and the terms allow it.
func ReleaseSpace(ctx context.Context, path string, terms space.ReleaseOptions) (space.Released, error) {
	record, err := space.Open(path)
	if err != nil {
		return space.Released{}, err
	}
	// A lost run's work is unmeasured until it is collected. A prune does not
	// collect, for its preview could not.
	if !terms.DryRun && !terms.KeepRetained {
		for _, folder := range record.Active {
			if r, err := Open(journal.Folder(folder)); err == nil {
				_, _ = r.Collect(ctx, false)
			}
		}
	}
	inFlow := func(folder string) bool { return run.Describe(journal.Folder(folder)).FlowID != nil }
	// A flow's patch lacks what was done in its space after it.
	if terms.PatchKept && slices.ContainsFunc(record.Runs, inFlow) && !inFlow(record.Runs[len(record.Runs)-1]) {
		terms.PatchKept = false
	}
	var runs []string
	terms.Prepared = run.SetupEnd(record.Runs)
	terms.InUse = func(now []string) bool { runs = now; return SpaceInUse(path, runs) }
	terms.Named = sync.OnceValue(func() unsaved.Names { return named.Files(runs) })
	terms.Changes = func(runs []string) (change.Set, error) { return Compose(ctx, runs) }
	released, err := space.Release(ctx, path, terms)
	if err == nil && !terms.DryRun {
		for _, folder := range runs {
			run.SetReleased(journal.Folder(folder), true)
		}
	}
	return released, err
}
