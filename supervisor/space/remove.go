package space

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"delegate/journal"
	"delegate/status/gitstate/git"
)

// gitTimeout bounds the short git commands that are not to be interrupted.
const gitTimeout = time.Minute

// Sweep removes, in every repository, the half-made and half-released spaces of
// processes that died. Make does the same for its own repository.
func Sweep(ctx context.Context) error {
	all, err := repoFolders("")
	for _, s := range all {
		err = errors.Join(err, s.sweep(ctx))
	}
	return err
}

func (s repoFolder) sweep(ctx context.Context) (err error) {
	for _, path := range s.paths(making) {
		if l, _ := journal.TryAcquire(sidecar(path, locks)); l != nil {
			err = errors.Join(err, removeUnready(ctx, path))
			l.Release()
		}
	}
	return err
}

// removeUnready needs the space's lock.
func removeUnready(ctx context.Context, path string) error {
	r, err := readRecord(path, making)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case journal.Exists(sidecar(path, records)):
		return os.Remove(sidecar(path, making))
	}
	// A setup that failed or was killed may have got far enough to need it. There is no space to keep.
	_ = r.TearDown(ctx)
	_, err = r.remove(ctx)
	return err
}

// remove takes away an unready space, its record last, so that it can be repeated.
func (r Record) remove(ctx context.Context) (branchKept bool, err error) {
	if err := errors.Join(journal.RemoveTree(r.Path), os.RemoveAll(sidecar(r.Path, baselines))); err != nil {
		return false, err
	}
	held, err := lockRepository(ctx, r.Path)
	if err != nil {
		return false, err
	}
	defer held.Release()
	if err := r.unregister(); err != nil {
		return false, err
	}
	if r.Branch != "" && journal.Exists(string(r.Repository)) {
		if branchKept, err = r.dropBranch(ctx); err != nil {
			return false, err
		}
	}
	return branchKept, os.Remove(sidecar(r.Path, making))
}

// entries returns the folders in which git keeps this worktree's HEAD, reflog and lock.
func (r Record) entries() (found []string) {
	folder := filepath.Join(string(r.Repository), "worktrees")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		admin := filepath.Join(folder, entry.Name())
		data, _ := os.ReadFile(filepath.Join(admin, "gitdir"))
		link := strings.TrimSuffix(string(data), "\n")
		if link != "" && !filepath.IsAbs(link) {
			link = filepath.Join(admin, link)
		}
		// An entry without a link is from a git that was killed at its first step.
		if link == filepath.Join(r.Path, ".git") || link == "" && entry.Name() == r.Name {
			found = append(found, admin)
		}
	}
	return found
}

// unregister removes git's entry for this worktree alone. `git worktree prune`
// would also forget the user's worktrees on disks that are not mounted.
func (r Record) unregister() error {
	for _, entry := range r.entries() {
		if err := journal.RemoveTree(entry); err != nil {
			return err
		}
	}
	os.Remove(filepath.Join(string(r.Repository), "worktrees")) // only if empty
	return nil
}

// dropBranch keeps a branch that has commits of its own, or that git will not
// delete because it is checked out elsewhere.
func (r Record) dropBranch(ctx context.Context) (kept bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gitTimeout)
	defer cancel()
	// The checkout that the space came from may be gone.
	repo := git.In(string(r.Repository)).With("--git-dir=.")
	ref := "refs/heads/" + r.Branch
	tip, err := repo.Git(ctx, "for-each-ref", "--format=%(objectname)", ref)
	if err != nil || tip == "" {
		return false, ctx.Err()
	}
	if tip != r.Base {
		if own, err := repo.Git(ctx, "rev-list", "--max-count=1", ref, "^"+r.Base, "--"); err != nil || own != "" {
			return true, ctx.Err()
		}
	}
	_, err = repo.Git(ctx, "branch", "--quiet", "-D", "--", r.Branch)
	return err != nil, ctx.Err()
}
