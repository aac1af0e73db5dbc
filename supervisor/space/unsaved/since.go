package unsaved

import (
	"context"
	"io/fs"
	"path/filepath"
	"time"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
)

// Written is the files that were written in a space after some moment, less the ignored ones, caches and logs.
type Written struct {
	folder string
	// Names are from the space's folder. Last is when anything that is not ignored last changed, a folder or a link too.
	Names []string
	Last  time.Time
}

// WrittenSince looks through the worktrees at roots, which lie in folder. It goes by the files' times, and so needs no baseline.
func WrittenSince(ctx context.Context, folder string, roots []string, since time.Time) (Written, error) {
	w := Written{folder: folder}
	for _, root := range roots {
		tree, _ := git.At(root)
		names, err := gitstate.Ignored(ctx, tree, nil)
		if err != nil {
			return w, err
		}
		ignored := map[git.Name]bool{}
		for _, name := range names {
			ignored[name] = true
		}
		moved := map[string]bool{}
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			name := git.NameOf(root, path)
			unseen := ignored[name] || entry.Name() == ".git"
			if unseen && entry.IsDir() {
				return fs.SkipDir
			} else if unseen {
				return nil
			}
			info, err := disk.Lstat(path)
			if err != nil {
				return err
			}
			stamp, came := disk.StampOf(info), moved[filepath.Dir(path)]
			at := time.Unix(0, stamp.Changed)
			if entry.IsDir() {
				// The files of a folder that was moved here keep their times. Only the folder's own has changed, without its entries.
				moved[path] = came || at.After(since) && at.Sub(info.ModTime()) > time.Second
			} else if (came || at.After(since)) && entry.Type().IsRegular() && !IsByProduct(name) {
				w.Names = append(w.Names, string(git.NameOf(folder, path)))
			}
			if at.After(since) && at.After(w.Last) {
				w.Last = at
			}
			return nil
		})
		if err != nil {
			return w, err
		}
	}
	return w, nil
}

// CopyTo makes dir a durable copy of the files.
func (w Written) CopyTo(dir string) error {
	if err := disk.RemoveAll(dir); err != nil {
		return err
	}
	for _, name := range w.Names {
		to := filepath.Join(dir, name)
		err := disk.MakePrivate(filepath.Dir(to))
		if err == nil {
			err = disk.CloneFile(filepath.Join(w.folder, name), to, journal.FileMode)
		}
		if err == nil {
			err = journal.Sync(to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
