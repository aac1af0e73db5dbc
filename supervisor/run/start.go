package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
	"delegate/supervisor/proc"
)

// Supervisable is a folder or its draft.
type Supervisable interface {
	ID() string
	OpenCrashLog() (*os.File, error)
}

// SpawnSupervisor starts the detached process of a run or a flow. It carries the
// tag of what it supervises, so that a caller's sweep leaves it alone.
func SpawnSupervisor(command string, folder Supervisable, store journal.Store) (*proc.Child, error) {
	crashLog, err := folder.OpenCrashLog()
	if err != nil {
		return nil, err
	}
	defer crashLog.Close()
	tag := proc.Tag{RunID: folder.ID(), RunsDir: string(store)}
	return proc.Spawn([]string{command, folder.ID()}, append(os.Environ(), tag.Env()...), crashLog)
}

// PrepareStore makes the runs folder fit for use. Inside a repository it must
// hide itself from git, which would also hide a project's own new files.
func PrepareStore(ctx context.Context, store journal.Store) error {
	// This comes first, for there another runs folder is no remedy.
	if err := proc.CheckCallersSandbox(); err != nil {
		return err
	}
	dir := string(store)
	existed := journal.Exists(dir)
	if err := disk.MakePrivate(dir); err != nil {
		return fmt.Errorf("cannot create the runs folder (set %s to use another): %w", journal.RunsDirVar, err)
	}
	if err := disk.Writable(dir); err != nil {
		return fmt.Errorf("cannot write in the runs folder %s (set %s to use another): %w", dir, journal.RunsDirVar, err)
	}
	checkout, inside := git.Locate(dir)
	if !inside {
		return nil
	}
	if existed {
		resolved, _ := disk.Resolve(dir)
		if tracked, _ := gitstate.Tracked(ctx, dir); tracked || resolved == checkout.Root {
			return contracts.Refusef("the runs folder %s holds files that git tracks, or is a repository's root; "+
				"set %s to a folder of its own", dir, journal.RunsDirVar)
		}
	}
	ignore := filepath.Join(dir, ".gitignore")
	if _, err := os.Stat(ignore); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if name := store.ForeignEntry(); name != "" && !checkout.Ignores(ctx, dir) {
		return contracts.Refusef("the runs folder %s holds %q, which would be hidden from git along with the runs; "+
			"set %s to a folder of its own", dir, name, journal.RunsDirVar)
	}
	return journal.WriteDurably(ignore, []byte("*\n"))
}
