// Package worktree is the space in which work is committed and checked, away from the user's files: a worktree of each of
// its repositories. It is kept between landings, so that each costs what it changes and not what the repositories hold.
package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space"
)

const notesSchema = "delegate-task.landing-tree.v2"

// notes is what one landing tells the next about the tree. Without them it is made anew.
type notes struct {
	Schema string `json:"schema"`
	// Busy is true while a landing uses the tree, and so after one was killed.
	Busy  bool    `json:"busy"`
	Repos []*Repo `json:"repos"`
	// RunID is the id of every setup and check, since a setup may name what it makes after it.
	RunID    string   `json:"run_id"`
	Prepared prepared `json:"prepared"`
	Passed   []pass   `json:"passed"`
}

// Tree is the space, opened by the holder of its first repository's landing lock.
type Tree struct {
	Warnings []string

	// user is the user's checkout of the first repository, and beside the others.
	user   git.Checkout
	beside []contracts.Repo
	// lock is the landing lock, and runs the runs folder, which is never copied.
	path, lock string
	runs       journal.Store
	record     space.Record
	notes      notes
	// made is false until the first Reset, unless an earlier landing has left the tree fit for use.
	made bool
	// swept is true while nothing has run since the untracked files were last looked at.
	swept bool
	// included is the digest of the ignored files that come along for work in the folder includedFor.
	included, includedFor string
	port                  int
	releasePorts          func()
}

// Open returns the tree for a checkout and the repositories beside it. The caller must Close it.
func Open(ctx context.Context, user git.Checkout, beside []contracts.Repo, lock string, runs journal.Store) (*Tree, error) {
	path, err := space.LandingPath(user, beside)
	if err != nil {
		return nil, err
	}
	t := &Tree{user: user, beside: beside, path: path, lock: lock, runs: runs}
	t.readNotes()
	return t, t.open(ctx)
}

// ClearUp stops what killed landings have left running in the trees whose first repository is c's.
func ClearUp(ctx context.Context, c git.Checkout, lock string) (warnings []string, err error) {
	for _, record := range space.Landings(c.Root) {
		t := &Tree{user: git.Checkout{Root: string(record.Origin)}, path: record.Path, lock: lock}
		if t.readNotes(); !t.notes.Busy {
			continue
		}
		if err := t.open(ctx); err != nil {
			return warnings, err
		}
		t.Close(ctx)
		warnings = append(warnings, t.Warnings...)
	}
	return warnings, nil
}

func (t *Tree) readNotes() { t.notes, _ = journal.ReadJSON[notes](t.note("notes.json")) }

func (t *Tree) open(ctx context.Context) error {
	killed := t.notes.Busy
	if killed {
		t.stopHooks()
	}
	if err := t.removeRun(ctx); err != nil {
		return err
	}
	record, fit := space.OpenLanding(t.path)
	if !fit || t.notes.Schema != notesSchema || len(t.notes.Repos) != len(record.Trees()) || slices.Contains(t.notes.Repos, nil) {
		return nil
	}
	record.Origin = git.Name(t.user.Root)
	t.occupy(record)
	for _, r := range t.notes.Repos {
		if killed {
			r.Head = ""
			os.Remove(filepath.Join(r.GitDir, "index.lock"))
			os.Remove(filepath.Join(r.GitDir, "HEAD.lock"))
		}
	}
	t.notes.Busy = true
	return t.save()
}

func (t *Tree) occupy(record space.Record) {
	t.record, t.made = record, true
	for i, tree := range record.Trees() {
		r := t.notes.Repos[i]
		r.Checkout, _ = git.At(tree.Path)
		r.prefix, r.origin = tree.Prefix, tree.Origin
	}
}

// Close runs the teardown, since what a setup has started elsewhere must not outlive the landing.
func (t *Tree) Close(ctx context.Context) {
	if !t.made {
		return
	}
	t.tearDown(context.WithoutCancel(ctx))
	if t.releasePorts != nil {
		t.releasePorts()
	}
	t.notes.Busy = false
	_ = t.save() // The next landing then takes this one for killed.
}

// Repos returns the worktrees, the first one first. They are there once Reset has been called.
func (t *Tree) Repos() []*Repo { return t.notes.Repos }

func (t *Tree) note(name string) string { return filepath.Join(space.LandingNotes(t.path), name) }

func (t *Tree) save() error {
	if err := disk.MakePrivate(t.note("")); err != nil {
		return err
	}
	return journal.Replace(t.note("notes.json"), t.notes)
}

// Reset gives each repository exactly the tracked files of its commit.
func (t *Tree) Reset(ctx context.Context, commits []Commit) error {
	for i, commit := range commits {
		if t.made && t.Repos()[i].reset(ctx, commit.ID) == nil {
			continue
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		return t.remake(ctx, commits)
	}
	return nil
}

func (t *Tree) remake(ctx context.Context, commits []Commit) error {
	t.made = false
	wanted := contracts.Space{Path: t.path, Base: commits[0].ID, Repos: slices.Clone(t.beside)}
	for i := range wanted.Repos {
		wanted.Repos[i].Base = commits[i+1].ID
	}
	record, warnings, err := space.MakeLanding(ctx, t.user, wanted)
	if err != nil {
		return err
	}
	failpoint.At("land_tree_made")
	t.Warnings, t.swept = append(t.Warnings, warnings...), true
	t.notes = notes{Schema: notesSchema, Busy: true, RunID: newRunID()}
	for range commits {
		t.notes.Repos = append(t.notes.Repos, &Repo{})
	}
	t.occupy(record)
	for i, r := range t.Repos() {
		if r.Submodules, err = gitstate.Submodules(ctx, r.Checkout); err != nil {
			return err
		}
		r.markAt(commits[i].ID)
	}
	return t.save()
}

// markTouched notes that something other than we has run in the tree.
func (t *Tree) markTouched() {
	t.swept = false
	for _, r := range t.Repos() {
		r.Head = ""
	}
}
