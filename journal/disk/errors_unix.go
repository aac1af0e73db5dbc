//go:build unix

package disk

import "syscall"

// ErrLoop is the error for a path whose links never end.
const ErrLoop = syscall.ELOOP

var ownShortages []syscall.Errno
