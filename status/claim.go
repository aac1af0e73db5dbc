package status

import (
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters/envelope"
	"delegate/journal/disk"
)

// mismatch reports whether a claim of changed files differs from the measured
// paths, which are sorted and relative to root.
func mismatch(claim string, measured []string, root, cwd string) bool {
	claimed := map[string]bool{}
	for _, name := range envelope.SplitFiles(claim, measured) {
		matches := covered(name, measured, root, cwd)
		if len(matches) == 0 {
			return true
		}
		for _, path := range matches {
			claimed[path] = true
		}
	}
	return len(claimed) != len(measured)
}

// covered returns the measured paths that one claimed name stands for: the
// file, or the files in the folder.
func covered(name string, measured []string, root, cwd string) []string {
	for _, path := range spellings(name, root, cwd) {
		if _, found := slices.BinarySearch(measured, path); found {
			return []string{path}
		}
		first, _ := slices.BinarySearch(measured, path+"/")
		last := first
		for last < len(measured) && strings.HasPrefix(measured[last], path+"/") {
			last++
		}
		if last > first {
			return measured[first:last]
		}
	}
	return nil
}

// spellings returns what a name could mean, relative to root. The working
// directory may have been reached through a link, and root never is.
func spellings(name, root, cwd string) []string {
	realCwd := disk.RealPath(cwd)
	candidates := []string{filepath.Join(realCwd, name), filepath.Join(root, name)}
	if filepath.IsAbs(name) {
		candidates = []string{name, filepath.Join(disk.RealPath(filepath.Dir(name)), filepath.Base(name))}
	}
	var paths []string
	for _, candidate := range candidates {
		if path, err := filepath.Rel(root, candidate); err == nil {
			paths = append(paths, filepath.ToSlash(path))
		}
	}
	return paths
}
