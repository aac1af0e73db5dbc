package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// backupLife is how long what an apply replaced is kept.
const backupLife = 30 * 24 * time.Hour

const (
	backupSchema = "delegate-task.backup.v1"
	// reposBackupSchema is that of a backup of several checkouts.
	reposBackupSchema = "delegate-task.backup.v2"
)

// A backup is the store of one command's writes to a checkout, with all that they
// replace. It is durable before the first write. Its folder is ID.TIME.STAGE, so
// one rename moves it on.
type backup struct {
	folder string
	id     string
	made   time.Time
	stage  stage
}

type stage string

const (
	applying  stage = "applying"
	applied   stage = "applied"
	reverting stage = "reverting"
	// reverted is an apply that has been taken back, or the revert that did so.
	reverted stage = "reverted"
)

// backupNote is backup.json.
type backupNote struct {
	Schema   string   `json:"schema"`
	Checkout git.Name `json:"checkout"`
	// Head is the checkout's commit at the time.
	Head string `json:"head"`
	// Beside has the same for the further checkouts, by prefix.
	Beside map[git.Name]string `json:"beside,omitempty"`
	// Receipts are the keys of those that the apply gave.
	Receipts []string `json:"receipts"`
}

func (n backupNote) headOf(r repo) string {
	if r.prefix == "" {
		return n.Head
	}
	return n.Beside[r.prefix]
}

// findBackups returns, newest first, the backups in the folders that a pattern matches.
func findBackups(checkouts, id string) (all []backup) {
	state, err := journal.StateDir()
	if err != nil {
		return nil
	}
	applies := filepath.Join(state, "applies")
	folders, _ := fs.Glob(os.DirFS(applies), checkouts+"/*.*.*")
	for _, folder := range folders {
		// An item's id has a dot of its own.
		parts := strings.Split(filepath.Base(folder), ".")
		last := len(parts) - 1
		owner := strings.Join(parts[:last-1], ".")
		nanos, err := strconv.ParseInt(parts[last-1], 10, 64)
		if err == nil && (id == "*" || id == owner) && parts[last] != "tmp" {
			all = append(all, backup{filepath.Join(applies, folder), owner, time.Unix(0, nanos), stage(parts[last])})
		}
	}
	slices.SortFunc(all, func(a, b backup) int { return b.made.Compare(a.made) })
	return all
}

// backups returns the first checkout's backups of id.
func (t target) backups(id string) []backup { return findBackups(filepath.Base(t.state), id) }

// wroteTo reports whether r is one of the backup's checkouts.
func (b backup) wroteTo(r repo) bool {
	note, _ := b.note()
	for prefix := range note.Beside {
		if prefix.From(string(note.Checkout)) == r.Root {
			return true
		}
	}
	return filepath.Dir(b.folder) == r.state
}

func (b backup) unfinished() bool { return b.stage == applying || b.stage == reverting }

func (b backup) at(stage stage) string {
	return filepath.Join(filepath.Dir(b.folder), fmt.Sprintf("%s.%d.%s", b.id, b.made.UnixNano(), stage))
}

func (b backup) moveTo(stage stage) error {
	if err := disk.Rename(b.folder, b.at(stage)); err != nil {
		return err
	}
	return journal.Sync(filepath.Dir(b.folder))
}

func (b backup) finish() error {
	if b.stage == applying {
		return b.moveTo(applied)
	}
	return b.moveTo(reverted)
}

// remove takes the pack first: a backup without one has written nothing.
func (b backup) remove() error {
	_ = disk.Remove(change.StoreFile(b.folder))
	return disk.RemoveAll(b.folder)
}

func (b backup) note() (n backupNote, err error) {
	file := filepath.Join(b.folder, "backup.json")
	data, err := disk.ReadFile(file)
	if err == nil && (json.Unmarshal(data, &n) != nil || n.Schema != backupSchema && n.Schema != reposBackupSchema) {
		err = contracts.Refusef("%s is damaged, or was written by a newer delegate; upgrade", file)
	}
	return n, err
}

func (t target) newBackup(id string, stage stage) backup {
	b := backup{folder: filepath.Join(t.state, id), id: id, made: time.Now(), stage: stage}
	b.folder = b.at(stage)
	return b
}

func (t target) writeNote(b backup, n backupNote) error {
	n.Schema, n.Checkout = backupSchema, git.Name(t.Root)
	if len(n.Beside) > 0 {
		n.Schema = reposBackupSchema
	}
	if err := disk.MakePrivate(b.folder); err != nil {
		return err
	}
	return journal.WriteJSON(filepath.Join(b.folder, "backup.json"), n)
}

// adoptBackups takes over the backups of id that were made before the checkout was moved.
func (t target) adoptBackups(ctx context.Context, id string) {
	for _, b := range findBackups("*", id) {
		note, err := b.note()
		if err != nil || note.Head == "" || journal.Exists(string(note.Checkout)+"/.git") || !t.has(ctx, note.Head) {
			continue
		}
		if t.writeNote(b, note) == nil {
			// If it stays, the command finds no backup and says so.
			_ = disk.Rename(b.folder, filepath.Join(t.state, filepath.Base(b.folder)))
		}
	}
}

// beginBackup stores a plan's writes, and returns them as stored.
func (t target) beginBackup(ctx context.Context, id string, stage stage, p *WritePlan) (b backup, saved change.Set, err error) {
	b = t.newBackup(id, stage)
	n := backupNote{Head: t.head(ctx), Beside: map[git.Name]string{}}
	for _, r := range t.all {
		if r.prefix != "" {
			n.Beside[r.prefix] = r.head(ctx)
		}
		for _, given := range p.receipts[r.prefix] {
			n.Receipts = append(n.Receipts, given.Change)
		}
	}
	if err = t.writeNote(b, n); err == nil {
		err = change.Set{Changes: p.Writes, Repos: p.repos}.SaveWhole(b.folder)
	}
	if err == nil {
		saved, err = change.Load(b.folder)
	}
	if err != nil {
		return b, saved, errors.Join(err, b.remove())
	}
	return b, saved, nil
}

// claimOldPending turns the nameless store in which the last release left a killed
// apply into a backup of id, if it can be of that work.
func (t target) claimOldPending(id string, set change.Set) {
	old := filepath.Join(t.state, "pending")
	pending, err := change.Load(old)
	if err != nil || len(pending.Without(set.Names()).Changes) > 0 {
		return
	}
	if t.writeNote(backup{folder: old}, backupNote{}) == nil {
		_ = disk.Rename(old, t.newBackup(id, applying).folder) // If it stays, the next command claims it.
	}
}

// BackedUp returns the ids of the work that has a backup.
func BackedUp() (ids []string) {
	for _, b := range findBackups("*", "*") {
		ids = append(ids, b.id)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// ExpireBackups removes the backups that are older than backupLife, and returns
// their ids. That of a killed apply stays: it may be the only copy of a file.
func ExpireBackups(now time.Time, dryRun bool) (ids []string, err error) {
	for _, b := range findBackups("*", "*") {
		if b.unfinished() || now.Sub(b.made) <= backupLife {
			continue
		}
		ids = append(ids, b.id)
		if !dryRun {
			err = errors.Join(err, b.remove())
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}
