package proof

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
)

const (
	memorySchema = "delegate-task.before.v1"
	// doubtfulSchema is that of a failure which may not be the tree's.
	doubtfulSchema = "delegate-task.before-doubtful.v1"
	// memoryLife is short, since a key says nothing of the tools and the included files.
	memoryLife = 24 * time.Hour
)

// Memory is the results of `before` that the runs of a store share, as the run in this folder uses them.
type Memory journal.Folder

type remembered struct {
	Schema string            `json:"schema"`
	Checks []contracts.Check `json:"checks"`
}

func (m Memory) path(parts ...string) string {
	return filepath.Join(append([]string{journal.Folder(m).Store().Work("before")}, parts...)...)
}

// lock has runs from one tree wait for the first. Keys share a few lock files, which are never removed.
func (m Memory) lock(ctx context.Context, key string) (release func(), err error) {
	if err := disk.MakePrivate(m.path()); err != nil {
		return nil, err
	}
	held, err := journal.Acquire(ctx, m.path(key[:2]+".lock"))
	if err != nil {
		return nil, err
	}
	return held.Release, nil
}

// recall returns nil if nothing is remembered. It copies the logs into the run's folder.
func (m Memory) recall(key string) (_ []contracts.Check, sure bool) {
	stored, err := journal.ReadJSON[remembered](m.path(key, "checks.json"))
	if err != nil || stored.Schema != memorySchema && stored.Schema != doubtfulSchema || expired(m.path(key)) {
		return nil, false
	}
	for i := range stored.Checks {
		stored.Checks[i].Log = journal.Folder(m).Path(LogName("before", i))
		if disk.CloneFile(m.path(key, LogName("before", i)), stored.Checks[i].Log, journal.FileMode) != nil {
			return nil, false
		}
	}
	return stored.Checks, stored.Schema == memorySchema
}

// keep also removes what has expired. If it fails, the next run checks that tree itself.
func (m Memory) keep(key string, checks []contracts.Check, sure bool) {
	entries, _ := os.ReadDir(m.path())
	for _, entry := range entries {
		if entry.IsDir() && (entry.Name() == key || expired(m.path(entry.Name()))) {
			disk.RemoveAll(m.path(entry.Name()))
		}
	}
	_ = os.Mkdir(m.path(key), journal.DirMode)
	for i, check := range checks {
		// A timeout may have been the machine's, and a failed setup the network's.
		sure = sure && check.ExitCode != nil
		if strings.HasSuffix(check.Log, SetupLog) {
			return
		}
		if disk.CloneFile(check.Log, m.path(key, LogName("before", i)), journal.FileMode) != nil {
			return
		}
	}
	stored := remembered{doubtfulSchema, checks}
	if sure {
		stored.Schema = memorySchema
	}
	_ = journal.WriteJSON(m.path(key, "checks.json"), stored)
}

func expired(folder string) bool {
	info, err := os.Stat(folder)
	return err != nil || time.Since(info.ModTime()) > memoryLife
}

// SetupLog ends the name of the log of a tree's setup.
const SetupLog = "-setup.log"

// LogName names the log of a tree's check, counted from zero.
func LogName(tree string, check int) string { return fmt.Sprintf("proof-%s-%d.log", tree, check+1) }
