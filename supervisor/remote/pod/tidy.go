package pod

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/journal"
	"delegate/supervisor/local"
	"delegate/supervisor/remote/mirror"
	"delegate/supervisor/remote/pod/layout"
)

// tidy follows the removal of runs. It removes their home if that is empty now, and then the history that nobody borrows.
// A run's own pod attends its home, so only a reader, which sees every home, gets that far.
func (s state) tidy(ctx context.Context, h home) error {
	if h.hasRuns() {
		return nil
	}
	// The pod of a run that has just gone is about to end.
	soon, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, id := range h.attended() {
		select {
		case <-journal.Released(h.podLock(id)):
		case <-soon.Done():
		}
	}
	if len(h.attended()) > 0 || h.hasRuns() {
		return nil
	}
	if err := discard(string(h)); err != nil {
		return err
	}
	return mirror.SweepHistory(ctx, s.path(layout.History))
}

// hasRuns leaves out the runs that an agent started in its pod, which no client knows of or would ever release.
func (h home) hasRuns() bool {
	ids, err := h.store().Runs()
	return err != nil && !errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(ids, func(id string) bool {
		r, err := local.Open(h.store().Folder(id))
		return err != nil || r.Meta.CallerRunID == nil || r.Has(local.UncollectedFile) || journal.Exists(h.podLock(id))
	})
}

const trashPrefix = ".trash-"

// discard takes a folder from its place in one step, so that a removal that is cut short leaves nothing that looks whole.
func discard(path string) error {
	trash := filepath.Join(filepath.Dir(path), trashPrefix+journal.RandomHex(8))
	if err := os.Rename(path, trash); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return journal.RemoveTree(trash)
}

// strayAge is far longer than a pod takes from mounting its home to taking its lock.
const strayAge = time.Hour

// sweep removes what no release will name: the homes of pods that never got a run, and what killed readers left.
func (s state) sweep(ctx context.Context) (err error) {
	old := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && time.Since(info.ModTime()) > strayAge
	}
	for _, h := range s.homes() {
		if old(string(h)) && !h.foreign() && !h.hasRuns() && len(h.attended()) == 0 {
			err = errors.Join(err, discard(string(h)))
		}
	}
	for dir, pattern := range map[string]string{layout.Homes: trashPrefix + "*", readersDir: "*"} {
		names, _ := fs.Glob(os.DirFS(s.path(dir)), pattern)
		for _, name := range names {
			if path := s.path(dir, name); old(path) && !servingLock(path).inUse() {
				err = errors.Join(err, journal.RemoveTree(path))
			}
		}
	}
	return errors.Join(err, mirror.SweepHistory(ctx, s.path(layout.History)))
}
