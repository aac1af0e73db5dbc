// Package disk finds files, and holds what each system does in its own way with them.
package disk

import "path/filepath"

// RealPath makes path absolute, and follows the links in as much of it as exists.
func RealPath(path string) string {
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(path) // With no working folder, nothing is found there anyway.
	}
	if real, err := Resolve(path); err == nil {
		return real
	}
	if parent := filepath.Dir(path); parent != path && path != "" {
		return filepath.Join(RealPath(parent), filepath.Base(path))
	}
	return path
}
