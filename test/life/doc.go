// Package life proves the invariants in contracts/crashes.md on the real binary.
// Its tests read /proc, so they run on Linux only.
package life
