//go:build unix

package disk

import "path/filepath"

// Resolve is RealPath for an absolute path that must exist.
func Resolve(path string) (string, error) { return filepath.EvalSymlinks(path) }
