package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// partialName is the file that is renamed into place. One name is enough under
// the checkout's lock, and it lets an undo find what a kill left.
const partialName = ".delegate-partial"

// formerName is a second name for a file of the user's while it is replaced or removed.
const formerName = ".delegate-former"

func savedMeanwhile() error {
	return contracts.Errorf[contracts.Rejected]("it changed meanwhile; try again")
}

// writer carries out writes. The kernel keeps it inside the root, and it follows
// no link on the way to a file.
type writer struct {
	// stamps is set for a user's tree. Each file must then be as it was read, and
	// is replaced atomically and durably.
	stamps map[git.Name]disk.FileStamp
	// written, if not nil, is given each path that has been replaced or removed.
	written map[git.Name]bool
}

// write takes each repository's files in turn, given the first one's root.
func (w writer) write(ctx context.Context, dir string, writes []change.File) error {
	below := map[string][]change.File{}
	for _, c := range writes {
		top, _ := c.Path.Climb(dir)
		below[top] = append(below[top], c)
	}
	for _, top := range slices.Sorted(maps.Keys(below)) {
		if err := Within(top, func(root *os.Root) error { return w.writeBelow(ctx, root, below[top]) }); err != nil {
			return err
		}
	}
	return nil
}

// writtenBefore reports whether write gives a its content before b.
func writtenBefore(dir string, a, b git.Name) bool {
	topA, _ := a.Climb(dir)
	topB, _ := b.Climb(dir)
	return topA < topB || topA == topB && a < b
}

// writeBelow removes first, since a file may take a folder's place or the reverse.
func (w writer) writeBelow(ctx context.Context, root *os.Root, writes []change.File) error {
	for _, removing := range []bool{true, false} {
		for _, c := range writes {
			if c.After.Exists() == removing {
				continue
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := w.one(root, c); disk.InUse(err) {
				return contracts.Errorf[contracts.Rejected]("%s is open in another program, or may not be written (%v); close it there, and try again",
					git.Some(c.Path), err)
			} else if err != nil {
				return fmt.Errorf("writing %s: %w", git.Some(c.Path), err)
			}
			if w.written != nil {
				w.written[c.Path] = true
			}
			failpoint.At("file_written")
		}
	}
	if w.stamps != nil {
		syncFolders(root, writes)
	}
	return nil
}

// descent is the way down to a file from the folder that its leading ../ lead to.
func descent(n git.Name) git.Name {
	_, rest := n.Climb("")
	return rest
}

// syncFolders makes the new names durable, where a folder is still there and can be synced.
func syncFolders(root *os.Root, writes []change.File) {
	folders := map[git.Name]bool{}
	for _, c := range writes {
		folders["."] = true
		for parent := range descent(c.Path).Parents() {
			folders[parent] = true
		}
	}
	for name := range folders {
		if info, err := root.Stat(string(name)); err == nil && info.IsDir() {
			_ = disk.Sync(name.From(root.Name()))
		}
	}
}

func (w writer) one(root *os.Root, c change.File) error {
	folder, err := openParent(root, descent(c.Path), c.After.Exists())
	if err != nil {
		if !c.After.Exists() && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	defer folder.Close()
	name := path.Base(string(c.Path))
	if w.stamps != nil && c.After.Exists() {
		_ = remove(folder, partialName)
		defer func() { _ = remove(folder, partialName) }()
		if err := w.create(folder, partialName, c); err != nil {
			return err
		}
	}
	file := filepath.Join(folder.Name(), name)
	if w.stamps != nil {
		_ = remove(folder, formerName)
		disk.AwaitWriters(file)
	}
	// Looked at last, so that a file which the user saves meanwhile wins.
	info, err := disk.Lstat(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if w.saved(c.Path, info) {
		return savedMeanwhile()
	}
	// A save may still come before the rename, and only a second name can show that afterwards. On Windows it would share
	// the read-only mark, which removing it clears.
	linked := w.stamps != nil && disk.HasModes && info != nil && info.Mode().IsRegular() && folder.Link(name, formerName) == nil
	failpoint.At("file_looked_at")
	err = w.put(folder, name, info, c)
	if linked {
		if former, _ := folder.Lstat(formerName); err == nil && former != nil && w.saved(c.Path, former) {
			return errors.Join(savedMeanwhile(), folder.Rename(formerName, name))
		}
		_ = remove(folder, formerName)
	}
	if err == nil && !c.After.Exists() {
		removeEmptyParents(root, descent(c.Path))
	}
	return err
}

// saved reports whether a file of the user's, for which info may be nil, has changed since it was read.
func (w writer) saved(n git.Name, info fs.FileInfo) bool {
	var stamp disk.FileStamp
	if info != nil && !info.IsDir() {
		stamp = disk.StampOf(info)
	}
	// Writing to one name of a hard-linked file moves the other's ctime.
	was := w.stamps[n]
	stamp.Changed = was.Changed
	return w.stamps != nil && stamp != was
}

// put gives name its new version in place of info, which may be nil.
func (w writer) put(folder *os.Root, name string, info fs.FileInfo, c change.File) (err error) {
	isFile, replacing := info != nil && !info.IsDir(), w.stamps != nil && c.After.Exists()
	switch {
	case info != nil && !isFile && c.After.Exists():
		err = removeEmpty(folder, name)
	case isFile && !replacing:
		err = remove(folder, name)
	}
	switch {
	case err != nil:
		return err
	case replacing:
		return replace(folder, name, info)
	case c.After.Exists():
		return w.create(folder, name, c)
	}
	return nil
}

func remove(folder *os.Root, name string) error {
	return disk.Retry(func() error { return folder.Remove(name) })
}

// replace renames the partial file over old, which may be nil. Windows replaces no file that is read-only.
func replace(folder *os.Root, name string, old fs.FileInfo) (err error) {
	if !disk.HasModes && old != nil && old.Mode().IsRegular() && old.Mode()&0o200 == 0 && folder.Chmod(name, 0o600) == nil {
		defer func() {
			if err != nil {
				_ = folder.Chmod(name, old.Mode())
			}
		}()
	}
	return disk.Retry(func() error { return folder.Rename(partialName, name) })
}

func (w writer) create(folder *os.Root, name string, c change.File) error {
	if c.After.Mode == change.Symlink {
		target, err := c.After.Bytes()
		if err != nil {
			return err
		}
		return folder.Symlink(filepath.FromSlash(string(target)), name)
	}
	perm, exact := permissions(c)
	f, err := folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if err = c.After.Copy(f); err == nil && exact {
		err = f.Chmod(perm)
	}
	if err == nil && w.stamps != nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// permissions keeps a private file private. A new file's are left to the umask.
func permissions(c change.File) (perm fs.FileMode, exact bool) {
	perm = cmp.Or(c.After.Perm, c.Before.Perm)
	exact = perm != 0
	if !exact {
		perm = 0o666
	}
	switch executable := c.After.Mode == change.Executable; {
	case executable == (perm&0o100 != 0):
	case executable:
		perm |= perm&0o444>>2 | 0o100
	default:
		perm &^= 0o111
	}
	return perm, exact
}

// openParent opens the folder that holds n. What lies beyond a link does not exist.
func openParent(root *os.Root, n git.Name, create bool) (*os.Root, error) {
	folder, err := root.OpenRoot(".")
	parts := strings.Split(string(n), "/")
	for _, part := range parts[:len(parts)-1] {
		if err != nil {
			break
		}
		parent := folder
		folder, err = openFolder(parent, part, create)
		parent.Close()
	}
	return folder, err
}

func openFolder(parent *os.Root, name string, create bool) (*os.Root, error) {
	info, err := parent.Lstat(name)
	switch {
	case create && errors.Is(err, fs.ErrNotExist):
		err = parent.Mkdir(name, 0o777)
	case err == nil && !info.IsDir():
		err = fmt.Errorf("%q is no folder: %w", name, fs.ErrNotExist)
	}
	if err != nil {
		return nil, err
	}
	return parent.OpenRoot(name)
}

// removeEmpty removes a folder that holds nothing but folders.
func removeEmpty(root *os.Root, name string) error {
	folder, err := root.OpenRoot(name)
	if err != nil {
		return err
	}
	defer folder.Close()
	entries, _ := fs.ReadDir(folder.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			_ = removeEmpty(folder, entry.Name()) // the last step reports what is left
		}
	}
	return root.Remove(name)
}

// removeEmptyParents needs parents that are no links.
func removeEmptyParents(root *os.Root, n git.Name) {
	for dir := path.Dir(string(n)); dir != "."; dir = path.Dir(dir) {
		if root.Remove(dir) != nil {
			return
		}
	}
}
