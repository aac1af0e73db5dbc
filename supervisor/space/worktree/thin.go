package worktree

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
)

// removers is more than a small machine's cores, since a removal often waits for the disk.
const removers = 8

// Thin removes most of a large folder, several parts at a time. It follows no link out of the folder.
// Removing the folder afterwards takes the rest, and says what could not be removed.
func Thin(folder string) {
	if info, err := os.Lstat(folder); err != nil || info.Mode().Type() != fs.ModeDir {
		return
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return
	}
	defer root.Close()
	// Many repositories keep nearly everything in one or two folders.
	parts := []string{"."}
	for i := 0; i < len(parts) && len(parts) < 8*removers; {
		var inner []string
		entries, _ := fs.ReadDir(root.FS(), parts[i])
		for _, entry := range entries {
			if entry.Type() == fs.ModeDir {
				inner = append(inner, path.Join(parts[i], entry.Name()))
			}
		}
		if len(inner) == 0 {
			i++
		} else {
			parts = append(slices.Delete(parts, i, i+1), inner...)
		}
	}
	var group errgroup.Group
	group.SetLimit(removers)
	for _, part := range parts {
		group.Go(func() error { return root.RemoveAll(part) })
	}
	_ = group.Wait()
}
