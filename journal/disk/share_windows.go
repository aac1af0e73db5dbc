package disk

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// InUse reports whether a call may have failed only because a file is open elsewhere. Access is also
// denied to a file that is being removed, and to a folder in which one is open.
func InUse(err error) bool {
	code, _ := errors.AsType[windows.Errno](err)
	switch code {
	case windows.ERROR_SHARING_VIOLATION, windows.ERROR_LOCK_VIOLATION, windows.ERROR_ACCESS_DENIED, windows.ERROR_DELETE_PENDING,
		windows.ERROR_USER_MAPPED_FILE:
		return true
	}
	return false
}

// openHandle opens a file or a folder so that others may do as they like with it.
func openHandle(path string, access, disposition, flags uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return windows.InvalidHandle, err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	return windows.CreateFile(name, access, shareAll, nil, disposition, flags, 0)
}

// openShared follows os.OpenFile, which has no way to ask for FILE_SHARE_DELETE.
func openShared(path string, flag int, perm fs.FileMode) (*os.File, error) {
	var access, flags uint32 = 0, uint32(flag) & windows.FILE_FLAG_OPEN_REPARSE_POINT
	if flag&os.O_WRONLY == 0 {
		access = windows.FILE_GENERIC_READ
	}
	switch {
	case flag&(os.O_WRONLY|os.O_RDWR) == 0:
		flags |= windows.FILE_FLAG_BACKUP_SEMANTICS // It may be a folder.
	case flag&(os.O_APPEND|os.O_TRUNC) == os.O_APPEND:
		access |= windows.FILE_GENERIC_WRITE&^windows.FILE_WRITE_DATA | windows.FILE_READ_ATTRIBUTES
	default:
		access |= windows.FILE_GENERIC_WRITE | windows.FILE_READ_ATTRIBUTES
	}
	disposition := uint32(windows.OPEN_EXISTING)
	if flag&os.O_EXCL != 0 {
		disposition, flags = windows.CREATE_NEW, flags|windows.FILE_FLAG_OPEN_REPARSE_POINT
	} else if flag&os.O_CREATE != 0 {
		disposition = windows.OPEN_ALWAYS
	}
	if flag&os.O_CREATE != 0 && perm&0o200 == 0 {
		flags |= windows.FILE_ATTRIBUTE_READONLY
	}
	var h windows.Handle
	open := func() (err error) {
		h, err = openHandle(path, access, disposition, flags)
		return err
	}
	// A removal denies access only for a moment, and a real denial should not cost more.
	err := retry(100*time.Millisecond, open)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		err = Retry(open)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	f := os.NewFile(uintptr(h), path)
	if flag&os.O_TRUNC != 0 {
		if err := f.Truncate(0); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}

func rename(from, to string) error {
	err := os.Rename(from, to)
	if !InUse(err) {
		return err
	}
	target, statErr := os.Lstat(to)
	switch {
	case statErr != nil:
		return err
	case target.IsDir():
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: windows.ERROR_ALREADY_EXISTS}
	case replaceOpen(from, to) == nil:
		return nil
	}
	return err
}

// replaceOpen renames over a file that readers have from OpenFile, as NTFS can since Windows 10.
func replaceOpen(from, to string) error {
	to, err := filepath.Abs(to)
	if err != nil {
		return err
	}
	h, err := openHandle(from, windows.DELETE|windows.SYNCHRONIZE, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if err != nil {
		return err
	}
	defer windows.Close(h)
	// FILE_RENAME_INFO, with the name running on past its end.
	var layout struct {
		flags  uint32
		root   windows.Handle
		length uint32
		name   uint16
	}
	name := windows.StringToUTF16(to)
	info := make([]byte, unsafe.Offsetof(layout.name))
	binary.LittleEndian.PutUint32(info, windows.FILE_RENAME_REPLACE_IF_EXISTS|windows.FILE_RENAME_POSIX_SEMANTICS)
	binary.LittleEndian.PutUint32(info[unsafe.Offsetof(layout.length):], uint32(2*(len(name)-1)))
	for _, unit := range name {
		info = binary.LittleEndian.AppendUint16(info, unit)
	}
	return windows.SetFileInformationByHandle(h, windows.FileRenameInfoEx, &info[0], uint32(len(info)))
}

// Sync puts a file, or the entries of a folder, on disk. Only a handle that may write can be flushed.
func Sync(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		// NTFS flushes a folder. Other file systems refuse, and have nothing else to offer.
		if h, err := openHandle(path, windows.FILE_APPEND_DATA, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS); err == nil {
			_ = windows.FlushFileBuffers(h)
			_ = windows.Close(h)
		}
		return nil
	}
	if info.Mode()&0o200 == 0 && os.Chmod(path, 0o600) == nil {
		defer os.Chmod(path, info.Mode()) //nolint:errcheck // It then stays writable, which loses nothing.
	}
	f, err := OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Appending calls write, which adds to the end of f, while no other process does: only NTFS keeps
// such calls apart by itself. Locks here shut readers out, so this one is on a byte that no file reaches.
func Appending(f *os.File, write func() error) error {
	h, far := windows.Handle(f.Fd()), windows.Overlapped{OffsetHigh: 1 << 30}
	if err := windows.LockFileEx(h, windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &far); err != nil {
		return &fs.PathError{Op: "lock", Path: f.Name(), Err: err}
	}
	return errors.Join(write(), windows.UnlockFileEx(h, 0, 1, 0, &far))
}

// LocksFolders is whether a folder can be locked as a file can.
const LocksFolders = false
