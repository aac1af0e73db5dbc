package disk

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// HasModes is whether files have an executable bit.
const HasModes = false

// Link makes path lead to target, which is a folder or is not. A folder gets a junction, as npm and pnpm give it, since
// a symbolic link takes a privilege. Where no link can be made, the error is errors.ErrUnsupported.
func Link(target, path string, folder bool) (err error) {
	if _, err := os.Lstat(path); err == nil {
		return &fs.PathError{Op: "link", Path: path, Err: fs.ErrExist}
	}
	if !folder || junction(target, path) != nil {
		err = os.Symlink(target, path)
	}
	if _, unread := os.Readlink(path); err != nil || unread != nil {
		return &fs.PathError{Op: "link", Path: path, Err: errors.ErrUnsupported}
	}
	return nil
}

func junction(target, path string) error {
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	if len(filepath.VolumeName(target)) != len("C:") {
		return errors.ErrUnsupported
	}
	if err := os.Mkdir(path, 0o777); err != nil {
		return err
	}
	h, err := openHandle(path, windows.GENERIC_WRITE, windows.OPEN_EXISTING,
		windows.FILE_FLAG_OPEN_REPARSE_POINT|windows.FILE_FLAG_BACKUP_SEMANTICS)
	if err == nil {
		var unused uint32
		data := mountPoint(filepath.Clean(target))
		err = errors.Join(windows.DeviceIoControl(h, windows.FSCTL_SET_REPARSE_POINT, &data[0], uint32(len(data)), nil, 0, &unused, nil),
			windows.Close(h))
	}
	if err != nil {
		os.Remove(path)
	}
	return err
}

// mountPoint is a REPARSE_DATA_BUFFER: a tag, the length of the rest, the place and length of two names, and those names.
func mountPoint(target string) []byte {
	followed, shown := windows.StringToUTF16(`\??\`+target), windows.StringToUTF16(target)
	first, second := uint16(2*len(followed)), uint16(2*len(shown)) // Each with its final zero.
	data := binary.LittleEndian.AppendUint32(nil, windows.IO_REPARSE_TAG_MOUNT_POINT)
	for _, part := range [][]uint16{{8 + first + second, 0, 0, first - 2, first, second - 2}, followed, shown} {
		for _, unit := range part {
			data = binary.LittleEndian.AppendUint16(data, unit)
		}
	}
	return data
}

// Replaceable fails with InUse if another program keeps a file from being read or replaced.
func Replaceable(path string) error {
	h, err := openHandle(path, windows.GENERIC_READ|windows.DELETE, windows.OPEN_EXISTING,
		windows.FILE_FLAG_OPEN_REPARSE_POINT|windows.FILE_FLAG_BACKUP_SEMANTICS)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return err
	} else if err != nil {
		return nil // Whoever needs the file meets that error too.
	}
	return windows.Close(h)
}

// Nameless makes a file at the new path that goes when it is closed, or when we die.
func Nameless(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
