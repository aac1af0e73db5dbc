package disk

import (
	"context"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Notifier hears of changes in one folder. fsnotify is not used here, for after a Remove it can
// close a handle twice, and so close some other file.
type Notifier struct {
	folder, stop windows.Handle
	request      windows.Overlapped
	// records is where the kernel says what changed, which nobody reads.
	records [256]uint32
	pending bool
	pinned  runtime.Pinner
}

// NewNotifier hears from now on. The folder can still be renamed or removed, but not those above it.
func NewNotifier(dir string) (n *Notifier, err error) {
	n = new(Notifier)
	n.pinned.Pin(n)
	const flags = windows.FILE_FLAG_BACKUP_SEMANTICS | windows.FILE_FLAG_OVERLAPPED
	n.folder, err = openHandle(dir, windows.FILE_LIST_DIRECTORY, windows.OPEN_EXISTING, flags)
	if err == nil {
		n.stop, err = windows.CreateEvent(nil, 1, 0, nil)
	}
	if err == nil {
		n.request.HEvent, err = windows.CreateEvent(nil, 1, 0, nil)
	}
	if err == nil {
		err = n.ask()
	}
	if err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (n *Notifier) ask() error {
	const changes = windows.FILE_NOTIFY_CHANGE_FILE_NAME | windows.FILE_NOTIFY_CHANGE_DIR_NAME |
		windows.FILE_NOTIFY_CHANGE_SIZE | windows.FILE_NOTIFY_CHANGE_LAST_WRITE
	err := windows.ReadDirectoryChanges(n.folder, (*byte)(unsafe.Pointer(&n.records)), uint32(unsafe.Sizeof(n.records)), false,
		changes, nil, &n.request, 0)
	n.pending = err == nil
	return err
}

// Hear calls heard after each change, until ctx ends or the folder goes. It then closes the Notifier.
func (n *Notifier) Hear(ctx context.Context, heard func()) {
	defer n.close()
	told := make(chan struct{})
	forget := context.AfterFunc(ctx, func() {
		_ = windows.SetEvent(n.stop)
		close(told)
	})
	for n.pending {
		if first, err := windows.WaitForMultipleObjects([]windows.Handle{n.stop, n.request.HEvent}, false, windows.INFINITE); err != nil ||
			first == windows.WAIT_OBJECT_0 {
			break
		}
		var size uint32
		// With no error the records may still have overflowed, which is a change too.
		if n.pending = false; windows.GetOverlappedResult(n.folder, &n.request, &size, true) == nil {
			_ = n.ask() // Its failure ends the loop.
		}
		heard()
	}
	if !forget() {
		<-told
	}
}

func (n *Notifier) close() {
	if n.pending {
		// The kernel may write to the request until it has ended.
		var size uint32
		_ = windows.CancelIoEx(n.folder, &n.request)
		_ = windows.GetOverlappedResult(n.folder, &n.request, &size, true)
	}
	for _, h := range []windows.Handle{n.folder, n.stop, n.request.HEvent} {
		if h != 0 && h != windows.InvalidHandle {
			_ = windows.Close(h)
		}
	}
	n.pinned.Unpin()
}
