package mirror

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

const (
	// storesLock, in a folder of stores, keeps each from going while it is taken into use.
	storesLock = ".lock"
	gonePrefix = ".gone-"
)

// sweep removes the stores in dir that are unused, and what kills have left there.
func sweep(ctx context.Context, dir string, unused func(root string) bool) error {
	if !journal.Exists(dir) {
		return nil
	}
	return journal.WithLock(ctx, filepath.Join(dir, storesLock), func() error {
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			root := filepath.Join(dir, entry.Name())
			switch {
			case strings.HasPrefix(entry.Name(), gonePrefix) || strings.HasPrefix(entry.Name(), ".new-"):
				err = errors.Join(err, journal.RemoveTree(root))
			case journal.Exists(filepath.Join(root, ".git")) && unused(root):
				// Half a store would claim commits that it lacks.
				gone := filepath.Join(dir, gonePrefix+journal.RandomHex(8))
				err = errors.Join(err, disk.Rename(root, gone), journal.RemoveTree(gone))
			}
		}
		return err
	})
}

// openOwn is openIn for a mirror that is its own store. The time of its folder says when it was last asked for.
func openOwn(ctx context.Context, mirrors string, tree *contracts.RemoteTree) (store git.Checkout, _ error) {
	if err := disk.MakePrivate(mirrors); err != nil {
		return store, err
	}
	err := journal.WithLock(ctx, filepath.Join(mirrors, storesLock), func() (err error) {
		if store, err = openIn(ctx, mirrors, tree); err != nil {
			return err
		}
		return os.Chtimes(store.Root, time.Now(), time.Now())
	})
	return store, err
}

// Sweep removes the mirrors that nobody has asked for since a time, and that hold nothing but what was sent.
// awaited has the checkouts from which runs may yet make their spaces. A pod's mirrors go with its home.
func Sweep(ctx context.Context, since time.Time, awaited []string) error {
	mirrors, err := folder()
	if err != nil || historyDir() != "" {
		return err
	}
	return sweep(ctx, mirrors, func(root string) bool {
		info, err := os.Stat(root)
		return err == nil && info.ModTime().Before(since) && !slices.Contains(awaited, disk.RealPath(root)) &&
			!lent(mirrors, filepath.Base(root)) && !holdsWork(ctx, root)
	})
}

// lent reports whether a space's own checkouts read from a mirror. It is true in any doubt.
func lent(mirrors, name string) bool {
	all := filepath.Join(mirrors, checkoutsDir)
	entries, err := os.ReadDir(all)
	return err != nil && !errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		dir, isRecord := strings.CutSuffix(entry.Name(), ".json")
		if !isRecord {
			return false
		}
		own, err := readCheckouts(filepath.Join(all, dir))
		return err != nil || len(own.Mirrors) == 0 || slices.Contains(own.Mirrors, name)
	})
}

// holdsWork reports whether a mirror has a space, or commits that an agent made. It is true in any doubt.
func holdsWork(ctx context.Context, root string) bool {
	gitDir := filepath.Join(root, ".git")
	if trees, err := os.ReadDir(filepath.Join(gitDir, "worktrees")); len(trees) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	own, err := git.In(root).With("--git-dir="+gitDir).Git(ctx, "for-each-ref", "--count=1", "refs/heads", "refs/stash")
	return err != nil || own != ""
}
