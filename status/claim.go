package status

import (
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters/envelope"
	"delegate/contracts"
)

// place is where an agent worked. Neither root nor cwd has a link in it.
type place struct {
	root, cwd string
	realPath  func(string) string
}

// mismatch reports whether a claim of changed files differs from the measured
// paths, which are sorted and relative to the root.
func mismatch(claim string, measured []string, at place) bool {
	claimed := map[string]bool{}
	for _, name := range envelope.SplitFiles(claim, measured) {
		matches := covered(name, measured, at)
		if len(matches) == 0 {
			return true
		}
		for _, path := range matches {
			claimed[path] = true
		}
	}
	return len(claimed) != len(measured)
}

// Unclaimed returns the paths that changed during a run, and that its agent does not name as its own. Without a claim there are none.
func Unclaimed(r *contracts.Result, realPath func(string) string) []string {
	if !contracts.Value(r.FilesMismatch) {
		return nil
	}
	at, claimed := place{contracts.Value(r.RepoRoot), realPath(r.Cwd), realPath}, map[string]bool{}
	for _, name := range envelope.SplitFiles(contracts.Value(r.FilesClaimed), r.DirtyPathsChanged) {
		for _, path := range covered(name, r.DirtyPathsChanged, at) {
			claimed[path] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(r.DirtyPathsChanged), func(path string) bool { return claimed[path] })
}

// covered returns the measured paths that one claimed name stands for: the
// file, or the files in the folder.
func covered(name string, measured []string, at place) []string {
	for _, path := range at.spellings(name) {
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

// spellings returns what a name could mean, relative to the root.
func (at place) spellings(name string) []string {
	candidates := []string{filepath.Join(at.cwd, name), filepath.Join(at.root, name)}
	if filepath.IsAbs(name) {
		candidates = []string{name, filepath.Join(at.realPath(filepath.Dir(name)), filepath.Base(name))}
	}
	var paths []string
	for _, candidate := range candidates {
		if path, err := filepath.Rel(at.root, candidate); err == nil {
			paths = append(paths, filepath.ToSlash(path))
		}
	}
	return paths
}
