package mirror

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/wire"
)

func lfsPath(store git.Checkout, oid string) string {
	return filepath.Join(store.GitDir, "lfs", "objects", wire.LFSPath(oid))
}

// lackedLFS returns those of the objects that a store does not have.
func lackedLFS(store git.Checkout, oids []string) []string {
	return slices.DeleteFunc(slices.Clone(oids), func(oid string) bool {
		_, ok := wire.LFSFile(oid)
		return !ok || journal.Exists(lfsPath(store, oid))
	})
}

// hasLFS reports whether git-lfs is installed.
func hasLFS(ctx context.Context, c git.Checkout) bool {
	_, err := c.Git(ctx, "lfs", "version")
	return err == nil
}

// receiveLFS moves an object into a store, if it is what its name says.
func receiveLFS(store git.Checkout, path string) error {
	in, err := disk.Open(path)
	if err != nil {
		return err
	}
	hash, oid := sha256.New(), filepath.Base(path)
	_, err = io.Copy(hash, in)
	in.Close()
	if err != nil {
		return err
	} else if hex.EncodeToString(hash.Sum(nil)) != oid {
		return contracts.Refusef("the Git LFS object %.12s came damaged; run `git lfs fsck` and `git lfs fetch` in your checkout", oid)
	}
	return journal.MoveDurably(path, lfsPath(store, oid))
}

// useLFS has git in c fill in the files of Git LFS, also on a host where nobody ran `git lfs install`.
// The client has named those whose content is not here, so they do not fail a checkout.
func useLFS(ctx context.Context, c git.Checkout, tree *contracts.RemoteTree) error {
	const last = "skipdownloaderrors"
	if !tree.LFS || strings.Contains(git.ReadSmall(filepath.Join(c.CommonDir, "config")), last) || !hasLFS(ctx, c) {
		return nil
	}
	return withLock(ctx, c, func() error {
		// Else it adds its hooks when an agent first runs git, and the result warns of that. It keeps a hook that is there.
		_, _ = git.In(c.Root).With("-c", "core.hooksPath="+filepath.Join(c.CommonDir, "hooks")).Git(ctx, "lfs", "update")
		return git.In(c.Root).With("config").Steps(ctx,
			[]string{"filter.lfs.clean", "git-lfs clean -- %f"}, []string{"filter.lfs.smudge", "git-lfs smudge -- %f"},
			[]string{"filter.lfs.process", "git-lfs filter-process"}, []string{"filter.lfs.required", "true"},
			[]string{"lfs.storage", "lfs"}, []string{"lfs." + last, "true"})
	})
}
