// Package install tests the two ways to install delegate. Its tests have the
// build tag "install", since they compile for four platforms.
package install
