package mirror

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/wire"
)

// openStore finds the repository that takes what is sent of a tree, or makes it.
func openStore(ctx context.Context, tree *contracts.RemoteTree) (git.Checkout, error) {
	mirrors, err := folder()
	if err == nil {
		err = check(tree)
	}
	switch {
	case err != nil:
		return git.Checkout{}, err
	case historyDir() != "":
		return openShared(ctx, mirrors, tree)
	}
	return openOwn(ctx, mirrors, tree)
}

// Tips lists whole commits of a store, the wanted one or else the newest, and says which of the Git LFS objects it lacks.
func Tips(ctx context.Context, tree *contracts.RemoteTree, lfs []string) (reply wire.Reply, _ error) {
	store, err := openStore(ctx, tree)
	if err != nil {
		return reply, err
	}
	reply.NoLFS = len(lfs) > 0 && !hasLFS(ctx, store)
	err = inTurn(ctx, store, func() (complete bool, err error) {
		reply.LacksLFS = lackedLFS(store, lfs)
		reply.Tips, err = tipsOf(ctx, store, tree.Commit)
		return slices.Contains(reply.Tips, tree.Commit) && len(reply.LacksLFS) == 0, err
	})
	return reply, err
}

// Receive adds a frame's files to a store: a commit's pack, and Git LFS objects.
func Receive(ctx context.Context, tree *contracts.RemoteTree, conn *wire.Conn, files []wire.File) error {
	store, err := openStore(ctx, tree)
	if err != nil {
		return err
	}
	// They arrive on the store's own file system. What a killed server left there goes after a day.
	const prefix = "delegate-incoming-"
	entries, _ := os.ReadDir(store.GitDir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), prefix) && time.Since(info.ModTime()) > 24*time.Hour {
			_ = disk.RemoveAll(filepath.Join(store.GitDir, entry.Name()))
		}
	}
	dir, err := os.MkdirTemp(store.GitDir, prefix)
	if err != nil {
		return err
	}
	defer disk.RemoveAll(dir)
	err = conn.SaveFiles(dir, files, func(name string) bool {
		object, ok := wire.LFSFile(filepath.Base(name))
		return ok && name == object || name == wire.PackFile
	})
	for _, f := range files {
		switch {
		case err != nil:
		case f.Name == wire.PackFile:
			err = ReceivePack(ctx, tree, filepath.Join(dir, f.Name))
		default:
			err = receiveLFS(store, filepath.Join(dir, f.Name))
		}
	}
	return err
}

func tipsOf(ctx context.Context, store git.Checkout, wanted string) ([]string, error) {
	out, err := store.Git(ctx, "for-each-ref", "--format=%(objectname)", "--sort=-committerdate", tipRefs)
	tips := strings.Fields(out)
	if slices.Contains(tips, wanted) {
		return []string{wanted}, err
	}
	return tips[:min(len(tips), wire.MaxTips)], err
}

// ReceivePack adds a commit to a store. Its ref is made only once all that it needs is there.
func ReceivePack(ctx context.Context, tree *contracts.RemoteTree, path string) error {
	c, err := openStore(ctx, tree)
	if err != nil {
		return err
	}
	pack, err := disk.Open(path)
	if err != nil {
		return err
	}
	defer pack.Close()
	return withLock(ctx, c, func() error {
		// Another sender may have been quicker, and a second copy would only take room.
		if _, err := c.Git(ctx, "rev-parse", "--verify", tipRefs+tree.Commit); err == nil {
			return nil
		}
		if _, err := git.In(c.Root).Pipe(ctx, pack, nil, "index-pack", "--stdin", "--fix-thin"); err != nil {
			return err
		}
		if err := addShallow(c, tree.Shallow); err != nil {
			return err
		}
		if _, err := c.Git(ctx, "rev-list", "--quiet", "--objects", tree.Commit, "--not", "--glob="+tipRefs+"*"); err != nil {
			return err
		}
		// Only we write these refs, so git's own lock on one was left by a kill.
		_ = disk.Remove(git.Name(tipRefs + tree.Commit + ".lock").From(c.GitDir))
		_, err := c.Git(ctx, "update-ref", tipRefs+tree.Commit, tree.Commit)
		return err
	})
}
