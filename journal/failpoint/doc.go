// Package failpoint names the steps at which a test build can be made to crash.
package failpoint
