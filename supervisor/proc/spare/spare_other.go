//go:build !linux || portable

package spare

import "os"

// Start does nothing, for here a process cannot take its tag later.
func Start() {}

// Assume has nothing to do.
func Assume(_, _ string, _ func() (*os.File, error)) error { return nil }
