package disk

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// StampOf reads the stamp from what os.Lstat returned.
func StampOf(info fs.FileInfo) FileStamp {
	stamp := FileStamp{Modified: info.ModTime().UnixNano(), Size: info.Size()}
	if data, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		stamp.Changed = data.CreationTime.Nanoseconds()
	}
	return stamp
}

// OpenPlain opens a file for reading, without following a final symbolic link.
func OpenPlain(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|windows.O_FILE_FLAG_OPEN_REPARSE_POINT, 0)
}

// AppendFile appends a file to buf.
func AppendFile(buf []byte, path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return append(buf, data...), err
}

func cloneByName(_, _ string) error { return errors.ErrUnsupported }

// CanClone reports whether CloneFile shares the blocks of a file, which here it never does.
func CanClone(_, _ string) bool { return false }

// Free keeps the blocks.
func Free(*os.File, int64) {}

// WriteBack leaves all to the later Sync.
func WriteBack(*os.File, int64, int64) {}

// FreeSpace returns the bytes that this user can still write under dir.
func FreeSpace(dir string) (free uint64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return free, err
}

// Writable reports whether this user may create files in dir.
func Writable(dir string) error {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	h, err := windows.CreateFile(name, windows.FILE_WRITE_DATA, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return err
	}
	return windows.Close(h)
}

// Used is the space that a file takes.
func Used(info os.FileInfo) int64 { return info.Size() }

// Owner returns the numbers of a file's device, user and group, as git's index has them.
func Owner(os.FileInfo) (device, user, group int64) { return 0, 0, 0 }
