package journal

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"delegate/journal/disk"
)

// A name of ours in the system's temp folder is this and so many hex digits. A person's may begin alike.
const tempPrefix, tempDigits = "delegate-tmp-", 16

// TempName returns a new path there, which TidyTemp knows for ours.
func TempName() string { return filepath.Join(os.TempDir(), tempPrefix+RandomHex(tempDigits/2)) }

// tempLock is held in each such folder by its maker, so that TidyTemp can tell what a kill has left.
const tempLock = ".lock"

// TempFolder makes a folder in the system's temp folder. The caller must call remove.
func TempFolder() (dir string, remove func(), err error) {
	_ = os.MkdirAll(os.TempDir(), DirMode) // A finished run's TMPDIR is gone.
	for {
		dir = TempName()
		if err := os.Mkdir(dir, DirMode); err != nil {
			return "", nil, err
		}
		lock, err := Acquire(context.Background(), filepath.Join(dir, tempLock))
		switch {
		case absent(err): // TidyTemp came before the lock.
		case err != nil:
			os.RemoveAll(dir)
			return "", nil, err
		case Exists(filepath.Join(dir, tempLock)):
			return dir, func() { removeLocked(dir, lock) }, nil
		default:
			lock.Release()
		}
	}
}

// removeLocked tries twice, since Windows keeps a lock's file while it is held.
func removeLocked(dir string, lock *Lock) {
	err := os.RemoveAll(dir)
	if lock.Release(); err != nil {
		disk.RemoveAll(dir)
	}
}

// TidyTemp removes what this user's killed processes have left in the system's temp folder.
func TidyTemp() {
	names, _ := fs.Glob(os.DirFS(os.TempDir()), tempPrefix+strings.Repeat("[0-9a-f]", tempDigits))
	for _, name := range names {
		path := filepath.Join(os.TempDir(), name)
		info, err := os.Lstat(path)
		if err != nil {
			continue
		}
		// Windows has no such ids, and a temp folder for each user.
		if _, user, _ := disk.Owner(info); int(user) != max(0, os.Geteuid()) {
			continue
		}
		if !info.IsDir() {
			os.Remove(path) // It was to have no name.
		} else if lock, _ := TryAcquire(filepath.Join(path, tempLock)); lock != nil {
			removeLocked(path, lock)
		}
	}
}
