//go:build !linux

package pages

// Shed leaves it to the system.
func Shed() {}
