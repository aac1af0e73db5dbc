package proc

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// ReopenTruncates is false, for there is no /dev/stderr to open.
const ReopenTruncates = false

// pipeWaiter peeks into a pipe, for an anonymous one cannot be waited on.
type pipeWaiter struct {
	pipe     uintptr
	finished chan struct{}
}

var peekNamedPipe = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")

func newPipeWaiter(pipe *os.File) (pipeWaiter, error) {
	return pipeWaiter{pipe.Fd(), make(chan struct{})}, peekNamedPipe.Find()
}

// wait returns once a read would not block, or finish has been called.
func (w pipeWaiter) wait() (readable, finishing bool, _ error) {
	for pause := time.Duration(0); ; pause = min(2*pause+50*time.Microsecond, 50*time.Millisecond) {
		select {
		case <-w.finished:
			finishing = true
		case <-time.After(pause):
		}
		var waiting uint32
		open, _, _ := peekNamedPipe.Call(w.pipe, 0, 0, 0, uintptr(unsafe.Pointer(&waiting)), 0)
		if readable = open == 0 || waiting > 0; readable || finishing {
			return readable, finishing, nil
		}
	}
}

func (w pipeWaiter) finish() { close(w.finished) }
func (pipeWaiter) close()    {}

func splice(_, _ *os.File, _ int) (int, error) { return 0, errors.ErrUnsupported }
