// Package clone fills a new work tree. Where the file system can, its files share their blocks with the user's.
//
// Nothing that the user's index or a file's times say is believed. A clone stays only if git writes its blob
// unconverted, and the clone itself, which no later edit of the user's can reach, hashes to that blob.
package clone

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// CheckOut gives made, which has no files and no index yet, those of its HEAD. It only reads from.
func CheckOut(ctx context.Context, from, made git.Checkout) error {
	if disk.CanClone(sample(from), probePath(made)) {
		if err := cloneAll(ctx, from, made); err != nil {
			return err
		}
	}
	return writeMissing(ctx, made)
}

// sample is a file that every checkout has, on the file system of its work tree.
func sample(c git.Checkout) string {
	dotGit := filepath.Join(c.Root, ".git")
	if c.GitDir == dotGit {
		return filepath.Join(dotGit, "HEAD")
	}
	return disk.RealPath(dotGit)
}

func probePath(made git.Checkout) string { return filepath.Join(made.Root, ".delegate-probe") }

// writeMissing has git write each file that the index does not know to be there.
func writeMissing(ctx context.Context, made git.Checkout) error {
	_, err := made.Pinned().Git(ctx, "-c", "checkout.workers=0", "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
	return err
}

// cloneAll clones what it can, and leaves an index that knows of it.
func cloneAll(ctx context.Context, from, made git.Checkout) error {
	run := made.Pinned()
	if _, err := run.Git(ctx, "read-tree", "--no-recurse-submodules", "HEAD"); err != nil {
		return err
	}
	blobs, err := unconverted(ctx, run)
	if err != nil {
		return err
	}
	allowed, err := allowedPermissions(made)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	// A clone shares no cached pages with its source, so most of these wait for the disk.
	group.SetLimit(16)
	for i := range blobs {
		group.Go(func() error { return blobs[i].clone(groupCtx, from.Root, made.Root, allowed) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var clones []blob
	for _, b := range blobs {
		if b.cloned != nil {
			clones = append(clones, b)
		} else {
			removeEmptyParents(made.Root, b.path)
		}
	}
	if len(clones) == 0 {
		return nil
	}
	return writeIndex(made, clones)
}

// removeEmptyParents takes back the folders that were made for a file in vain, since a sparse checkout may have none there.
func removeEmptyParents(root string, name git.Name) {
	for dir := filepath.Dir(string(name)); dir != "."; dir = filepath.Dir(dir) {
		if syscall.Rmdir(filepath.Join(root, dir)) != nil {
			return
		}
	}
}

// allowedPermissions returns what the umask, or a default ACL, leaves to a new file.
func allowedPermissions(made git.Checkout) (fs.FileMode, error) {
	probe := probePath(made)
	if err := os.Mkdir(probe, 0o777); err != nil {
		return 0, err
	}
	info, err := os.Stat(probe)
	if err != nil {
		return 0, err
	}
	return info.Mode().Perm(), os.Remove(probe)
}

// clone leaves either the blob's file or none. A file that cannot be cloned is no error, since git then writes it.
func (b *blob) clone(ctx context.Context, fromRoot, toRoot string, allowed fs.FileMode) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	from, to := filepath.Join(fromRoot, string(b.path)), filepath.Join(toRoot, string(b.path))
	if info, err := os.Lstat(from); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if os.MkdirAll(filepath.Dir(to), 0o777) != nil {
		return nil
	}
	if disk.CloneFile(from, to, b.perm) == nil && b.isAt(ctx, to) && resetMetadata(to, b.perm&allowed) == nil {
		b.cloned, err = disk.Lstat(to)
		return err
	}
	return os.RemoveAll(to)
}

// isAt reports whether the file at path holds exactly the blob.
func (b *blob) isAt(ctx context.Context, path string) bool {
	f, err := git.OpenRegular(path)
	if err != nil {
		return false
	}
	defer f.Close()
	// A cancel does not wait for a huge file to be read.
	stop := context.AfterFunc(ctx, func() { f.Close() })
	defer stop()
	info, err := f.Stat()
	if err != nil {
		return false
	}
	hash := git.BlobHash(b.id, info.Size())
	_, err = io.Copy(hash, io.LimitReader(f, info.Size()))
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == b.id
}

// resetMetadata makes a clone look newly written. On macOS it has the mode and the times of its source.
func resetMetadata(path string, perm fs.FileMode) error {
	now := time.Now()
	return errors.Join(os.Chmod(path, perm), os.Chtimes(path, now, now))
}
