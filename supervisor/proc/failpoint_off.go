//go:build !failpoints

package proc

// Failpoint names a step at which a test build can crash.
func Failpoint(string) {}
