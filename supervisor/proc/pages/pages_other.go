//go:build !linux

package pages

// Shed leaves it to the system.
func Shed() {}

// ShedCode does too.
func ShedCode() {}
