package run

import (
	"context"
	"slices"

	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/supervisor/space"
)

// SpaceInUse reports whether any run is live in the space at path.
func SpaceInUse(path string, runs []string) bool {
	return slices.ContainsFunc(runs, func(folder string) bool {
		store := journal.Folder(folder).Store()
		return slices.ContainsFunc(tenants(store), func(t tenant) bool { return t.Place == path && t.live(store) })
	})
}

// ReleaseSpace removes a space, if its runs and the terms allow it.
func ReleaseSpace(ctx context.Context, path string, terms space.Terms) (space.Released, error) {
	if record, err := space.Open(path); err == nil && !terms.DryRun {
		for _, folder := range record.Unsettled {
			// A lost run's work is unmeasured until it is collected.
			if r, err := Open(journal.Folder(folder)); err == nil {
				_, _ = r.Collect(ctx, false)
			}
		}
	}
	terms.InUse = func(runs []string) bool { return SpaceInUse(path, runs) }
	terms.Changes = func(runs []string) (gitstate.ChangeSet, error) { return Compose(ctx, runs) }
	return space.Release(ctx, path, terms)
}
