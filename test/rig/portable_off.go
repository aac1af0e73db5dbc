//go:build !portable

package rig

// Portable says that delegate is built to take, on Linux, the ways that it takes on macOS.
const Portable = false
