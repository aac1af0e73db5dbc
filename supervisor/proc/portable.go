//go:build darwin || (linux && portable)

// This is what macOS has in place of native_linux.go and reap_linux.go. With the tag, Linux uses it too, so that it is tested.

package proc

import (
	"errors"
	"os"
)

// ReopenTruncates is false, for opening /dev/stderr gives the same open file.
const ReopenTruncates = false

// SelfPath is this program's file.
func SelfPath() (string, error) { return os.Executable() }

func selfForShell(path string, _ int) string { return path }

func nameSelf() {}

// adopt fails for want of a subreaper, so trees are found by their tag and their session.
func adopt() bool { return false }

func (t Tree) scanBelow() ([]Info, []Tag) { return t.scanTable() }

func splice(_, _ *os.File, _ int) (int, error) { return 0, errors.ErrUnsupported }

func confine([]string) error { return errNoLandlock }
