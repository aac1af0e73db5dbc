package console

import (
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/term"
)

// reclaim undoes the modes that a program that was killed has left.
func (c Console) reclaim(state *term.State) {
	_ = term.Restore(int(c.In.Fd()), state) // The terminal may be gone.
}

// waiting reports whether the console has input.
func waiting(fd int, wait time.Duration) bool {
	state, err := windows.WaitForSingleObject(windows.Handle(fd), uint32(wait.Milliseconds()))
	return err == nil && state == windows.WAIT_OBJECT_0
}
