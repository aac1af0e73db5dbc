//go:build unix

package main

import "time"

func readerLeft(error) bool {
	select {
	case <-brokenPipes:
		return true
	// The signal may reach us just after the error.
	case <-time.After(20 * time.Millisecond):
		return false
	}
}
