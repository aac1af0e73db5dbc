package serve

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/git"
	"delegate/supervisor/local"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// release removes the spaces that the client no longer needs.
func release(ctx context.Context, req *wire.Release) (*wire.Released, error) {
	done := &wire.Released{Kept: map[string]string{}}
	obstacles := map[string]string{} // by the space's path
	for _, id := range req.Runs {
		folder, err := runFolder(id)
		if err != nil {
			return nil, err
		} else if !journal.Exists(string(folder)) {
			continue
		}
		h, err := run.Open(folder)
		if err != nil || !run.Finished(folder) {
			done.Kept[id] = "it has no result there; stop it there with `delegate cancel " + id + "`"
			continue
		}
		path := contracts.Value(h.Metadata().Space).Path
		if _, tried := obstacles[path]; !tried && path != "" {
			obstacles[path] = releaseSpace(ctx, path, req, done)
		}
		if obstacles[path] != "" {
			done.Kept[id] = obstacles[path]
		} else if req.Remove && !req.DryRun {
			if err := local.Remove(ctx, folder); err != nil {
				return nil, err
			}
		} else if !req.DryRun && !slices.Contains(req.Unfetched, id) {
			_ = os.WriteFile(folder.Path(freedFile), nil, journal.FileMode) // Without it the run only stays.
		}
	}
	if store, err := journal.OpenStore(); err == nil && !req.DryRun {
		Tidy(ctx, store)
	}
	return done, nil
}

// releaseSpace says what keeps a space, or is empty.
func releaseSpace(ctx context.Context, path string, req *wire.Release, done *wire.Released) (obstacle string) {
	record, err := space.Open(path)
	asked := func(folder string) bool { return slices.Contains(req.Runs, filepath.Base(folder)) }
	// Their space may have gone, and another have taken its name.
	if errors.Is(err, space.ErrNoSpace) || err == nil && !slices.ContainsFunc(record.Runs, asked) {
		return ""
	} else if err != nil {
		return err.Error()
	}
	// A run's patch holds only the work before it.
	for i, folder := range record.Runs {
		if !asked(folder) && !req.Force && journal.Exists(folder) && (req.Remove || i == len(record.Runs)-1) {
			return "its space " + record.Name + " has other runs that stay"
		}
	}
	// A run that was given up was never fetched, so its work is only here.
	unfetched := func(folder string) bool { return slices.Contains(req.Unfetched, filepath.Base(folder)) }
	if !req.Force && slices.ContainsFunc(record.Runs, unfetched) {
		if set, err := local.Compose(ctx, record.Runs); err != nil || len(set.Paths()) > 0 {
			return wire.NeverCollected + "; save what you need from " + path +
				", then run " + wire.DropCommand(string(record.Origin), record.Name) + " there"
		}
	}
	terms := space.ReleaseOptions{PatchKept: true, KeepRetained: !req.Force, Force: req.Force, DryRun: req.DryRun}
	gone, err := local.ReleaseSpace(ctx, path, terms)
	if err != nil {
		return err.Error()
	}
	done.Spaces = append(done.Spaces, gone)
	if origin, ok := git.Locate(string(record.Origin)); ok && !req.DryRun {
		// Each commit came in a pack of its own. If this fails, they only cost time.
		_, _ = origin.Git(ctx, "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")
	}
	return ""
}
