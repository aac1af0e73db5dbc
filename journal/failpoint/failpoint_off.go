//go:build !failpoints

package failpoint

// At names a step at which a test build can crash.
func At(string) {}
