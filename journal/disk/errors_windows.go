package disk

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// ErrLoop is the error for a path whose links never end.
const ErrLoop = windows.ERROR_CANT_RESOLVE_FILENAME

var ownShortages = []syscall.Errno{
	windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED, windows.ERROR_TOO_MANY_OPEN_FILES,
	windows.ERROR_NOT_ENOUGH_MEMORY, windows.ERROR_OUTOFMEMORY, windows.ERROR_NO_SYSTEM_RESOURCES, windows.ERROR_COMMITMENT_LIMIT,
	windows.ERROR_SHARING_VIOLATION, windows.ERROR_LOCK_VIOLATION,
}
