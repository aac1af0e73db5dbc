package disk

import (
	"errors"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// stamped adds what os.Lstat leaves out here, since only a handle gives it.
type stamped struct {
	fs.FileInfo
	changed, used int64
	index         uint64
}

// Lstat is os.Lstat for StampOf and Used. os.SameFile does not know what it returns.
func Lstat(path string) (fs.FileInfo, error) {
	const flags = windows.FILE_FLAG_BACKUP_SEMANTICS | windows.FILE_FLAG_OPEN_REPARSE_POINT
	h, err := openHandle(path, windows.FILE_READ_ATTRIBUTES, windows.OPEN_EXISTING, flags)
	if err != nil {
		return os.Lstat(path)
	}
	f := os.NewFile(uintptr(h), path)
	defer f.Close()
	return Fstat(f)
}

// Fstat is Lstat for an open file.
func Fstat(f *os.File) (fs.FileInfo, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	var basic struct{ created, read, written, changed, attributes int64 }
	var standard struct{ allocated, size, linksAndFlags int64 }
	var id windows.ByHandleFileInformation
	h := windows.Handle(f.Fd())
	if errors.Join(query(h, windows.FileBasicInfo, &basic), query(h, windows.FileStandardInfo, &standard),
		windows.GetFileInformationByHandle(h, &id)) != nil {
		return info, nil
	}
	ticks := basic.changed
	if ticks == 0 { // FAT keeps no such time.
		ticks = basic.written
	}
	changed := windows.Filetime{LowDateTime: uint32(ticks), HighDateTime: uint32(ticks >> 32)}
	return stamped{info, changed.Nanoseconds(), standard.allocated, uint64(id.FileIndexHigh)<<32 | uint64(id.FileIndexLow)}, nil
}

func query[T any](h windows.Handle, class uint32, into *T) error {
	return windows.GetFileInformationByHandleEx(h, class, (*byte)(unsafe.Pointer(into)), uint32(unsafe.Sizeof(*into)))
}

// StampOf reads the stamp from what Lstat or Fstat returned. From os.Lstat it has only the time of the last write to go by.
func StampOf(info fs.FileInfo) FileStamp {
	stamp := FileStamp{Changed: info.ModTime().UnixNano(), Modified: info.ModTime().UnixNano(), Size: info.Size()}
	if full, ok := info.(stamped); ok {
		stamp.Changed, stamp.Inode = full.changed, full.index
	}
	return stamp
}

// OpenPlain opens a file for reading, without following a final symbolic link.
func OpenPlain(path string) (*os.File, error) {
	return OpenFile(path, os.O_RDONLY|windows.O_FILE_FLAG_OPEN_REPARSE_POINT, 0)
}

// AppendFile appends a file to buf.
func AppendFile(buf []byte, path string) ([]byte, error) {
	data, err := ReadFile(path)
	return append(buf, data...), err
}

func cloneByName(_, _ string) error { return errors.ErrUnsupported }

// CanClone reports whether CloneFile shares the blocks of a file, which here it never does.
func CanClone(_, _ string) bool { return false }

// Free gives back the disk blocks of a file's first n bytes and keeps its
// offsets. A file system that has no sparse files just keeps them.
func Free(f *os.File, n int64) {
	var unused uint32
	h := windows.Handle(f.Fd())
	if windows.DeviceIoControl(h, windows.FSCTL_SET_SPARSE, nil, 0, nil, 0, &unused, nil) == nil {
		hole := [2]int64{0, n}
		_ = windows.DeviceIoControl(h, windows.FSCTL_SET_ZERO_DATA, (*byte)(unsafe.Pointer(&hole)), 16, nil, 0, &unused, nil)
	}
}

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
	h, err := openHandle(dir, windows.FILE_WRITE_DATA, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
	if err != nil {
		return err
	}
	return windows.Close(h)
}

// Used is the space that a file takes, which is less than its size once part of it was freed.
func Used(info os.FileInfo) int64 {
	if full, ok := info.(stamped); ok {
		return full.used
	}
	return info.Size()
}

// Owner returns the numbers of a file's device, user and group, as git's index has them.
func Owner(os.FileInfo) (device, user, group int64) { return 0, 0, 0 }

// AwaitWriters has nothing to do where a file that is open cannot be replaced.
func AwaitWriters(string) {}
