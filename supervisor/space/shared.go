package space

import (
	"context"
	"path/filepath"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/shared"
)

// sharedFile is where a run keeps what one tree shared with the user when it began.
func (t Tree) sharedFile(run journal.Folder) string {
	if t.Prefix == "" {
		return run.Path(journal.SharedFile)
	}
	return filepath.Join(run.Path(journal.SharedDir), git.Sum(string(t.Prefix)))
}

// WatchShared records in a run's folder what the space's repositories share with the user's.
func (r Record) WatchShared(ctx context.Context, run journal.Folder) error {
	for _, t := range r.Trees() {
		tree, _ := git.Locate(t.Path)
		if err := disk.MakePrivate(filepath.Dir(t.sharedFile(run))); err != nil {
			return err
		}
		if err := shared.Record(ctx, tree, t.sharedFile(run)); err != nil {
			return err
		}
	}
	return nil
}

// Traces returns, by prefix, the git commands that a run gave in each repository.
func (r Record) Traces(run journal.Folder) map[git.Name]shared.Trace {
	traces := map[git.Name]shared.Trace{}
	for _, t := range r.Trees() {
		traces[t.Prefix] = shared.ReadTrace(run.Path(journal.TraceFile), t.Repository)
	}
	return traces
}

// CompareShared adds to changes what those commands did to what WatchShared recorded.
func (r Record) CompareShared(ctx context.Context, run journal.Folder, traces map[git.Name]shared.Trace, changes *contracts.Changes) error {
	// A remote's address may hold a password.
	redactor := logs.OwnRedactor()
	for _, t := range r.Trees() {
		tree, _ := git.Locate(t.Path)
		oldHooks := gitstate.RepoStore(run.Path(journal.OldHooksDir), t.Prefix)
		changed, warnings, err := shared.Compare(ctx, tree, t.sharedFile(run), t.Branch, traces[t.Prefix], oldHooks)
		for _, c := range changed {
			c.What = git.PlacedIn(t.Prefix, c.What)
			if t.Prefix != "" {
				c.Restore = plaintext.InFolder(t.Origin, c.Restore)
			}
			changes.Shared = append(changes.Shared, contracts.SharedChange{What: c.What, Restore: redactor.Answer(c.Restore)})
		}
		changes.Warnings = append(changes.Warnings, t.Says(warnings...)...)
		if err != nil {
			return err
		}
	}
	return nil
}
