// Package disk holds what each system does in its own way with files.
package disk
