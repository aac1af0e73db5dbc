//go:build unix

package disk

import "os"

// HasModes is whether files have an executable bit.
const HasModes = true

// Link makes path lead to target, which is a folder or is not.
func Link(target, path string, _ bool) error { return os.Symlink(target, path) }

// Replaceable fails with InUse if another program keeps a file from being read or replaced, which here none can.
func Replaceable(string) error { return nil }

// Nameless makes a file at the new path that goes when it is closed, or when we die.
func Nameless(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		os.Remove(path)
	}
	return f, err
}
