// Package worktree is the one worktree of a repository in which work is committed and checked, away from the
// user's files. It is kept between landings, so that each costs what it changes and not what the repository holds.
package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space"
	"delegate/supervisor/space/include"
)

const notesSchema = "delegate-task.landing-tree.v1"

// notes is what one landing tells the next about the tree. Without them it is made anew.
type notes struct {
	Schema string `json:"schema"`
	// Busy is true while a landing uses the tree, and so after one was killed.
	Busy bool `json:"busy"`
	// Head is the commit that the tracked files are known to match, for as long as the index has this stamp.
	Head       string              `json:"head"`
	Index      disk.FileStamp      `json:"index"`
	Submodules map[git.Name]string `json:"submodules"`
	// Raw names the files that were written as the work has them, and not yet as git would check them out.
	Raw []git.Name `json:"raw,omitempty"`
	// RunID is the id of every setup and check, since a setup may name what it makes after it.
	RunID    string   `json:"run_id"`
	Prepared prepared `json:"prepared"`
	Passed   []pass   `json:"passed"`
}

// Tree is the worktree, opened by the holder of the repository's landing lock.
type Tree struct {
	// Checkout is empty until the first Reset.
	git.Checkout
	Warnings []string

	user *User
	// lock is the landing lock, and runs the runs folder, which is never copied.
	path, lock string
	runs       journal.Store
	record     space.Record
	notes      notes
	// swept is true while nothing has run since the untracked files were last looked at.
	swept bool
	// included is the digest of the ignored files that come along for work in the folder includedFor.
	included, includedFor string
	port                  int
	releasePorts          func()
}

// Open stops what a killed landing left running. The caller must Close the tree.
func Open(ctx context.Context, user *User, lock string, runs journal.Store) (*Tree, error) {
	path, err := space.LandingPath(user.Checkout, nil)
	if err != nil {
		return nil, err
	}
	t := &Tree{user: user, path: path, lock: lock, runs: runs}
	t.notes, _ = journal.ReadJSON[notes](t.note("notes.json"))
	killed := t.notes.Busy
	if killed {
		t.stopHooks()
	}
	if err := t.removeRun(ctx); err != nil {
		return nil, err
	}
	record, fit := space.OpenLanding(path)
	if !fit || t.notes.Schema != notesSchema {
		return t, nil
	}
	t.record = record
	t.record.Origin = git.Name(user.Root)
	t.Checkout, _ = git.At(path)
	if killed {
		t.notes.Head = ""
		os.Remove(filepath.Join(t.GitDir, "index.lock"))
		os.Remove(filepath.Join(t.GitDir, "HEAD.lock"))
	}
	t.notes.Busy = true
	return t, t.save()
}

// Close runs the teardown, since what a setup has started elsewhere must not outlive the landing.
func (t *Tree) Close(ctx context.Context) {
	if t.Root == "" {
		return
	}
	t.tearDown(context.WithoutCancel(ctx))
	if t.releasePorts != nil {
		t.releasePorts()
	}
	t.notes.Busy = false
	_ = t.save() // The next landing then takes this one for killed.
}

func (t *Tree) note(name string) string { return filepath.Join(space.LandingNotes(t.path), name) }

func (t *Tree) save() error {
	if err := os.MkdirAll(t.note(""), journal.DirMode); err != nil {
		return err
	}
	return journal.Replace(t.note("notes.json"), t.notes)
}

// Reset gives the tree exactly the tracked files of a commit.
func (t *Tree) Reset(ctx context.Context, commit string) error {
	if t.Root != "" && t.notes.Head == commit && t.notes.Index == t.indexStamp() && t.head() == commit {
		return nil
	}
	if t.Root != "" && t.checkOut(ctx, commit) == nil {
		t.settle(commit)
		return nil
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	t.Root = ""
	record, warnings, err := space.MakeLanding(ctx, t.user.Checkout, contracts.Space{Path: t.path, Base: commit})
	if err != nil {
		return err
	}
	failpoint.At("land_tree_made")
	t.record, t.Warnings, t.swept = record, append(t.Warnings, warnings...), true
	t.Checkout, _ = git.At(t.path)
	t.notes = notes{Schema: notesSchema, Busy: true, RunID: newRunID()}
	if t.notes.Submodules, err = gitstate.Submodules(ctx, t.Checkout); err != nil {
		return err
	}
	t.settle(commit)
	return t.save()
}

func (t *Tree) checkOut(ctx context.Context, commit string) error {
	t.notes.Head = ""
	if err := t.restore(ctx, commit); err != nil {
		return err
	}
	if t.head() != commit {
		if _, err := t.Git(ctx, "update-ref", "--no-deref", "HEAD", commit); err != nil {
			return err
		}
	}
	submodules, err := gitstate.Submodules(ctx, t.Checkout)
	if err == nil && !maps.Equal(submodules, t.notes.Submodules) {
		err = errors.New("its submodules differ")
	}
	return err
}

// restore makes the index and the tracked files those of a tree.
func (t *Tree) restore(ctx context.Context, tree string) error {
	_, err := t.Git(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
	return err
}

// maxRaw keeps the notes small where no check ever runs.
const maxRaw = 1000

// checkOutRaw has git write those files anew. Under a filter or a rule for line ends, git takes a file for unchanged
// although a clone would get other bytes.
func (t *Tree) checkOutRaw(ctx context.Context) error {
	if len(t.notes.Raw) == 0 {
		return nil
	}
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	var names strings.Builder
	for _, name := range t.notes.Raw {
		if root.Remove(string(name)) == nil {
			names.WriteString(string(name) + "\x00")
		}
	}
	t.notes.Raw = nil
	checkOut := git.In(t.Root).With("-c", "core.ignoreStat=false", "checkout-index")
	// It fails for a file that git no longer tracks, which the setup may have made.
	if _, err := checkOut.Feed(ctx, names.String(), "--quiet", "--index", "-z", "--stdin"); err != nil {
		t.unsettle()
	}
	return ctx.Err()
}

// settle notes that the tracked files are those of commit.
func (t *Tree) settle(commit string) { t.notes.Head, t.notes.Index = commit, t.indexStamp() }

// unsettle notes that something other than we has run in the tree.
func (t *Tree) unsettle() { t.notes.Head, t.swept = "", false }

func (t *Tree) head() string { return git.ReadSmall(filepath.Join(t.GitDir, "HEAD")) }

func (t *Tree) indexStamp() disk.FileStamp {
	info, err := os.Stat(filepath.Join(t.GitDir, "index"))
	if err != nil {
		return disk.FileStamp{}
	}
	return disk.StampOf(info)
}

func (t *Tree) readIncluded(ctx context.Context, c Checks) (*include.Plan, error) {
	dir := filepath.Join(t.user.Root, c.Dir)
	defer os.RemoveAll(t.note("match"))
	return include.Read(ctx, t.user.Checkout, t.path, dir, os.Getenv("PATH"), t.note("match"), []string{string(t.runs)})
}
