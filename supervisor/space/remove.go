package space

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"delegate/journal"
	"delegate/supervisor/space/worktree"
)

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
	for _, t := range r.Trees() {
		t.StopAdding()
	}
	// A setup that failed or was killed may have got far enough to need it. There is no space to keep.
	_ = r.TearDown(ctx)
	_, err = r.remove(ctx)
	return err
}

// remove takes away an unready space, its record last, so that it can be repeated.
func (r Record) remove(ctx context.Context) (branchKept bool, err error) {
	worktree.Thin(r.Folder())
	if err := errors.Join(journal.RemoveTree(r.Folder()), os.RemoveAll(sidecar(r.Path, baselines))); err != nil {
		return false, err
	}
	for _, t := range r.Trees() {
		held, err := r.lockRepository(ctx, t)
		if err != nil {
			return false, err
		}
		kept, err := t.Forget(ctx)
		held.Release()
		if err != nil {
			return false, err
		}
		branchKept = branchKept || kept
	}
	return branchKept, os.Remove(sidecar(r.Path, making))
}
