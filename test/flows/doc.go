// Package flows tests flows through the real binary, where a script will not do.
package flows
