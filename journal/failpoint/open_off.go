//go:build !failpoints || !linux

package failpoint

// Shared is the flag by which a test build on Linux knows a file that Windows would let be removed while it is open.
const Shared = 0

// Moving precedes a rename.
func Moving(_, _ string) {}

// Removing precedes a removal.
func Removing(string) {}
