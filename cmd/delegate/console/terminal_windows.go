package console

import (
	"os/exec"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/term"
)

// reclaim undoes the modes that a program that was killed has left.
func (c Console) reclaim(state *term.State) {
	_ = term.Restore(int(c.In.Fd()), state) // The terminal may be gone.
}

var (
	peekConsoleInput = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekConsoleInputW")
	readConsoleInput = windows.NewLazySystemDLL("kernel32.dll").NewProc("ReadConsoleInputW")
)

// keyRecord is an INPUT_RECORD, as it is laid out for a key.
type keyRecord struct {
	kind uint16
	down int32
	_    [3]uint16
	char uint16
	_    uint32
}

// waiting reports whether a read would not block. It drops the events that give no text, such as a key's release.
func waiting(fd int, wait time.Duration) bool {
	for ; ; wait = 0 {
		if state, err := windows.WaitForSingleObject(windows.Handle(fd), uint32(wait.Milliseconds())); state != windows.WAIT_OBJECT_0 {
			return err != nil
		}
		var next keyRecord
		var count uint32
		ok, _, _ := peekConsoleInput.Call(uintptr(fd), uintptr(unsafe.Pointer(&next)), 1, uintptr(unsafe.Pointer(&count)))
		if ok == 0 || next.kind == windows.KEY_EVENT && next.down != 0 && next.char != 0 {
			return true
		} else if count == 0 {
			return false
		}
		_, _, _ = readConsoleInput.Call(uintptr(fd), uintptr(unsafe.Pointer(&next)), 1, uintptr(unsafe.Pointer(&count)))
	}
}

// asGitRuns leaves a pager or an editor to git itself, for only git knows where its sh, less and vi are.
func asGitRuns(command string, files ...string) *exec.Cmd {
	args := []string{"-c", "alias.delegate-console=!" + command, "delegate-console"}
	for _, file := range files {
		args = append(args, filepath.ToSlash(file))
	}
	return exec.Command("git", args...)
}
