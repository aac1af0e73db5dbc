// Package worktree makes, fills and removes one git worktree of a space.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"delegate/journal"
	"delegate/status/gitstate/git"
	"delegate/supervisor/proc"
	"delegate/supervisor/space/clone"
)

// gitTimeout bounds the short git commands that are not to be interrupted.
const gitTimeout = time.Minute

// Worktree is a linked worktree, whether or not it exists.
type Worktree struct {
	// Repository is the common git folder.
	Path, Repository string
	// Branch is empty for a detached one.
	Branch, Base string
}

// Add has git register the worktree, with no files. It needs the repository's lock.
func (w Worktree) Add(ctx context.Context, from git.Checkout) error {
	head := []string{"--detach"}
	if w.Branch != "" {
		head = []string{"--no-track", "-b", w.Branch}
	}
	add := git.In(from.Root).WithEnv(proc.RunIDVar+"="+w.tag()).With("worktree", "add", "--quiet", "--no-checkout")
	_, err := add.With(head...).Git(ctx, w.Path, w.Base)
	return err
}

func (w Worktree) tag() string { return "worktree-add-" + git.Sum(w.Path)[:12] }

// StopAdding ends the git of an Add whose caller was killed. It would bring back a worktree that has been removed.
func (w Worktree) StopAdding() { proc.Tree{RunID: w.tag()}.Stop() }

// CheckOut writes the files of a worktree that has just been added.
func (w Worktree) CheckOut(ctx context.Context, from git.Checkout) (made git.Checkout, err error) {
	made, ok := git.At(w.Path)
	if !ok {
		return made, fmt.Errorf("git made no worktree at %q", w.Path)
	}
	if err := errors.Join(pinWorkTree(made), copyKeys(from, made.GitDir)); err != nil {
		return made, err
	}
	return made, clone.CheckOut(ctx, from, made)
}

// Intact reports whether the worktree's .git still leads to its repository. An
// agent can point it at a git folder whose settings would run its programs.
func (w Worktree) Intact() bool {
	c, ok := git.Locate(w.Path)
	return ok && c.Root == w.Path && git.Name(c.GitDir).Under(git.Name(filepath.Join(w.Repository, "worktrees")))
}

// Forget takes a worktree whose files are gone out of its repository, with its branch unless that must stay.
// It needs the repository's lock.
func (w Worktree) Forget(ctx context.Context) (branchKept bool, err error) {
	if err := w.unregister(); err != nil || w.Branch == "" || !journal.Exists(w.Repository) {
		return false, err
	}
	return w.dropBranch(ctx)
}

// Entries returns the folders in which git keeps this worktree's HEAD, reflog and lock.
func (w Worktree) Entries() (found []string) {
	folder := filepath.Join(w.Repository, "worktrees")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		admin := filepath.Join(folder, entry.Name())
		data, _ := os.ReadFile(filepath.Join(admin, "gitdir"))
		link := filepath.FromSlash(strings.TrimSuffix(string(data), "\n"))
		if link != "" && !filepath.IsAbs(link) {
			link = filepath.Join(admin, link)
		}
		// An entry without a link is from a git that was killed at its first step.
		if link == filepath.Join(w.Path, ".git") || link == "" && entry.Name() == filepath.Base(w.Path) {
			found = append(found, admin)
		}
	}
	return found
}

// unregister removes git's entry for this worktree alone. `git worktree prune`
// would also forget the user's worktrees on disks that are not mounted.
func (w Worktree) unregister() error {
	for _, entry := range w.Entries() {
		if err := journal.RemoveTree(entry); err != nil {
			return err
		}
	}
	os.Remove(filepath.Join(w.Repository, "worktrees")) // only if empty
	return nil
}

// dropBranch keeps a branch that has commits of its own, or that git will not
// delete because it is checked out elsewhere.
func (w Worktree) dropBranch(ctx context.Context) (kept bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gitTimeout)
	defer cancel()
	// The checkout that the space came from may be gone.
	repo := git.In(w.Repository).With("--git-dir=.")
	ref := "refs/heads/" + w.Branch
	tip, err := repo.Git(ctx, "for-each-ref", "--format=%(objectname)", ref)
	if err != nil || tip == "" {
		return false, ctx.Err()
	}
	if tip != w.Base {
		if own, err := repo.Git(ctx, "rev-list", "--max-count=1", ref, "^"+w.Base, "--"); err != nil || own != "" {
			return true, ctx.Err()
		}
	}
	_, err = repo.Git(ctx, "branch", "--quiet", "-D", "--", w.Branch)
	return err != nil, ctx.Err()
}
