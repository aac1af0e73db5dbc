package remote

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/local"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// follow does what home asks for a run, and reports on it.
func (s *server) follow(folder journal.Folder, req *request) (answer reply, files []file, err error) {
	if answer.Unknown = !journal.Exists(string(folder)); answer.Unknown {
		// A start may be under way, on a connection that home has given up.
		err = admit(s.ctx, folder.Store(), func() error {
			if answer.Unknown = !journal.Exists(string(folder)); answer.Unknown && req.Cancel {
				return withdraw(folder)
			}
			return nil
		})
	}
	if err != nil || answer.Unknown {
		return answer, nil, err
	}
	r, err := local.Open(folder)
	if err == nil && r.Meta.FlowID != nil && !r.Has(journal.ResultFile) {
		answer.Posted, err = takePost(run.ExcerptFolder(folder, *r.Meta.FlowID), req.Post)
	}
	switch {
	case err != nil:
	case req.Cancel:
		err = r.Cancel(context.WithoutCancel(s.ctx))
	case req.Settle:
		ctx, cancel := context.WithTimeout(s.ctx, min(contracts.Millis(req.WaitMS), time.Minute))
		defer cancel()
		if _, err = r.Collect(ctx, req.WaitMS > 0); contracts.Is[contracts.Pending](err) || contracts.Is[contracts.OutOfReach](err) {
			err = nil
		}
	}
	if err == nil {
		answer.Report, err = r.Status(context.Background())
	}
	// A finished run's files are about to be fetched whole.
	if err != nil || req.Settle && answer.Report.State == contracts.Done {
		return answer, nil, err
	}
	for _, name := range []string{journal.StdoutLog, journal.StderrLog, outboxFile} {
		offset, wanted := req.Tails[name]
		if f, ok := fileAt(name, folder.Path(name), offset); wanted && ok && f.Size > 0 {
			files = append(files, fileAtMost(name, folder.Path(name), offset, min(f.Size, maxTail)))
		}
	}
	return answer, files, nil
}

// pack lists what home needs of a finished run.
func (s *server) pack(folder journal.Folder) (files []file, err error) {
	r, err := local.Open(folder)
	if err != nil {
		return nil, err
	}
	_ = os.RemoveAll(folder.Path(luggageDir)) // It has served.
	entries, err := os.ReadDir(string(folder))
	if err != nil {
		return nil, err
	}
	names := []string{outboxFile}
	for _, entry := range entries {
		if isPlainArtifact(entry.Name()) || entry.Name() == journal.ResultFile {
			names = append(names, entry.Name())
		}
	}
	var changes []change.File
	if own, err := change.Load(folder.Path(journal.GitDir)); err == nil {
		names, changes = append(names, change.StoreFile(journal.GitDir)), own.Changes
	}
	if earlier := earlierRuns(folder); len(earlier) > 0 {
		all, err := r.Changes(s.ctx, true)
		if contracts.ExitCode(err) == contracts.ExitIO {
			return nil, err
		} else if err != nil {
			// The result must still get home, and its own patch must not pass for the whole.
			all, _ = r.Changes(s.ctx, false)
			all.Gaps, earlier = append(all.Gaps, "it lacks the work of the earlier runs of its space: "+err.Error()), nil
		}
		if err := cmp.Or(all.Save(folder.Path(cumulativeDir)), journal.WriteJSON(folder.Path(earlierFile), earlier)); err != nil {
			return nil, err
		}
		names, changes = append(names, change.StoreFile(cumulativeDir), earlierFile), append(changes, all.Changes...)
	}
	for _, name := range names {
		if f, ok := fileAt(name, folder.Path(name), 0); ok {
			files = append(files, f)
		}
	}
	return append(files, largeFiles(changes)...), nil
}

func earlierRuns(folder journal.Folder) (ids []string) {
	entries, _ := journal.Replay[contracts.Entry](folder.Path(journal.JournalFile)) // The journal travels too, and fails then.
	for _, e := range entries {
		for _, path := range e.Earlier {
			ids = append(ids, filepath.Base(path))
		}
	}
	return ids
}

// largeFiles offers the content that a patch leaves in the work tree, while it is there.
func largeFiles(changes []change.File) (files []file) {
	for _, c := range changes {
		name, ok := largeName(c.After.Sum)
		if !ok || c.After.Kept() || slices.ContainsFunc(files, func(f file) bool { return f.Name == name }) {
			continue
		}
		if f, ok := fileAt(name, string(c.After.From), 0); ok && f.Size == c.After.Size {
			files = append(files, f)
		}
	}
	return files
}

// release removes the spaces of runs whose patches home no longer needs them for.
func (s *server) release(t *terms) (*released, error) {
	ctx := context.WithoutCancel(s.ctx)
	done := &released{Kept: map[string]string{}}
	obstacles := map[string]string{} // by the space's path
	for _, id := range t.Runs {
		folder, err := guestFolder(id)
		if err != nil {
			return nil, err
		} else if !journal.Exists(string(folder)) {
			continue
		}
		r, err := local.Open(folder)
		if err != nil || !r.Has(journal.ResultFile) {
			done.Kept[id] = "it has no result there; stop it there with `delegate cancel " + id + "`"
			continue
		}
		path := contracts.Value(r.Meta.Space).Path
		if _, tried := obstacles[path]; !tried && path != "" {
			obstacles[path] = releaseSpace(ctx, path, t, done)
		}
		if obstacles[path] != "" {
			done.Kept[id] = obstacles[path]
		} else if t.Remove && !t.DryRun {
			if err := local.Remove(ctx, folder); err != nil {
				return nil, err
			}
		}
	}
	return done, nil
}

// releaseSpace says what keeps a space, or is empty.
func releaseSpace(ctx context.Context, path string, t *terms, done *released) (obstacle string) {
	record, err := space.Open(path)
	asked := func(folder string) bool { return slices.Contains(t.Runs, filepath.Base(folder)) }
	// Their space may have gone, and another have taken its name.
	if errors.Is(err, space.ErrNoSpace) || err == nil && !slices.ContainsFunc(record.Runs, asked) {
		return ""
	} else if err != nil {
		return err.Error()
	}
	// A run's patch holds only the work before it.
	for i, folder := range record.Runs {
		if !asked(folder) && !t.Force && journal.Exists(folder) && (t.Remove || i == len(record.Runs)-1) {
			return "its space " + record.Name + " has other runs that stay"
		}
	}
	// A run that was given up never came home, so its work is only here.
	home := !slices.ContainsFunc(record.Runs, func(folder string) bool { return slices.Contains(t.Unfetched, filepath.Base(folder)) })
	if set, err := local.Compose(ctx, record.Runs); !home && !t.Force && (err != nil || len(set.Paths()) > 0) {
		return "its space holds work that never came home; save what you need from " + path + ", then run " + releaseCommand(string(record.Origin), record.Name) + " there"
	}
	gone, err := local.ReleaseSpace(ctx, path, space.ReleaseOptions{PatchKept: true, KeepRetained: !t.Force, Force: t.Force, DryRun: t.DryRun})
	if err != nil {
		return err.Error()
	}
	done.Spaces = append(done.Spaces, gone)
	if mirror, ok := git.Locate(string(record.Origin)); ok && !t.DryRun {
		// Each commit came in a pack of its own. If this fails, they only cost time.
		_, _ = mirror.Git(ctx, "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")
	}
	return ""
}
