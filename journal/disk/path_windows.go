package disk

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// Resolve is RealPath for an absolute path that must exist. It asks as git does, and so also sees through junctions,
// substituted drives, short names and another case, where filepath.EvalSymlinks stops at a junction.
func Resolve(path string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	if final, ok := finalPath(path); ok {
		path = final
	}
	// Not every file system's driver gives a final path, or gives it as the disk spells it.
	if spelled, err := filepath.EvalSymlinks(path); err == nil {
		return spelled, nil
	}
	return filepath.Clean(path), nil
}

func finalPath(path string) (string, bool) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return "", false
	}
	h, err := windows.CreateFile(name, 0, 0, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return "", false
	}
	defer windows.Close(h)
	buf := make([]uint16, windows.MAX_LONG_PATH)
	n, err := windows.GetFinalPathNameByHandle(h, &buf[0], uint32(len(buf)), 0)
	if err != nil || int(n) >= len(buf) {
		return "", false
	}
	final := windows.UTF16ToString(buf[:n])
	if share, remote := strings.CutPrefix(final, `\\?\UNC\`); remote {
		return `\\` + share, true
	}
	return strings.TrimPrefix(final, `\\?\`), true
}
