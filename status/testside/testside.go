// Package testside tells which files, or parts of files, decide what a check demands.
package testside

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Tree gives a file's content by its path from the repository's root, or nil if there is none.
type Tree func(file string) []byte

// Work is a change, and the checks that judge it.
type Work struct {
	Checks []string
	// Dir is where the checks run, from the repository's root.
	Dir           string
	Before, After Tree
	// Target gives the file that a path led to before the work, through any symbolic links.
	Target func(file string) string
	// Beside has the prefixes of further repositories. The conventions hold in each from its own root.
	Beside []string
	// Added and Removed are the user's word on a path. Removed wins.
	Added, Removed func(file string) bool
}

// Side is the test side of some work.
type Side struct {
	work Work
	// executed holds the files that the checks run, and scripts the names that they run from package.json.
	executed, scripts map[string]bool
	// globs match the files that the checks run by a wildcard.
	globs []string
	// New holds the files that a check runs and the work wrote. They have no older version to go back to.
	New map[string]bool
	// Unborn is true for each check that runs only what the work wrote, so that there was nothing to weaken.
	Unborn []bool
	// Summarized is true for each check that starts unittest from a script, and does not redirect what it prints.
	Summarized []bool
}

// Of works out the test side.
func Of(w Work) Side {
	s := Side{work: w, executed: map[string]bool{}, scripts: map[string]bool{}, New: map[string]bool{}}
	for _, check := range w.Checks {
		old, now := follow(w.Before, w.Dir, check), follow(w.After, w.Dir, check)
		for file := range old.files {
			s.executed[file] = true
			s.executed[w.Target(file)] = true
		}
		s.globs = slices.AppendSeq(s.globs, maps.Keys(old.globs))
		for file := range now.files {
			if w.Before(file) == nil && w.After(file) != nil {
				s.executed[file] = true
			}
		}
		for _, found := range []*reach{old, now} {
			for name := range found.scripts {
				s.scripts[name] = true
			}
		}
		for _, file := range now.entries {
			// A new file that only takes an old one's place, as GNUmakefile does, is no new check.
			if w.Before(file) == nil && len(now.entries) > len(old.entries) {
				s.New[file] = true
			}
		}
		s.Summarized = append(s.Summarized, !strings.ContainsAny(check, "|>") && slices.ContainsFunc(old.entries, func(file string) bool {
			return strings.HasSuffix(file, ".py") && bytes.Contains(old.tree(file), []byte("unittest.main()"))
		}))
		s.Unborn = append(s.Unborn, len(old.entries) == 0 && !old.runner && len(now.entries) > 0)
	}
	return s
}

// within gives a file's path in its own repository. One that is named like a folder of tests counts as such a folder.
func (s Side) within(file string) string {
	for _, prefix := range s.work.Beside {
		if inner, ok := strings.CutPrefix(file, prefix+"/"); ok && listed(conventions[0].folders, path.Base(prefix)) {
			return path.Join(path.Base(prefix), inner)
		} else if ok {
			return inner
		}
	}
	return file
}

func (s Side) conventional(file string) (test, setting bool) { return conventional(s.within(file)) }

// Whole reports whether all of a file is on the test side.
func (s Side) Whole(file string) bool {
	test, setting := s.conventional(file)
	return (test || setting || s.Executes(file) || s.isTestModule(file) || s.work.Added(file)) && !s.work.Removed(file)
}

// Hooks is Whole less the files that count only by their folder, where tests also leave their output.
func (s Side) Hooks(file string) bool {
	test, _ := conventional(path.Base(file))
	_, setting := s.conventional(file)
	return s.Whole(file) && (test || setting || s.Executes(file))
}

// Executes reports whether a check runs the file, or would if it existed.
func (s Side) Executes(file string) bool {
	return s.executed[file] || slices.ContainsFunc(s.globs, func(glob string) bool { return matches(glob, file) })
}

// matches refuses a script's glob that would take the matcher exponential time.
func matches(glob, file string) bool {
	return strings.Count(glob, "{") <= 2 && doublestar.MatchUnvalidated(glob, file)
}

// isTestModule is true for Rust's tests in a file of their own below src. They can be put back while the file stays.
func (s Side) isTestModule(file string) bool {
	return endsAs("src/**/{test,tests}.rs src/**/tests/**/*.rs", s.within(file)) &&
		s.work.Before(file) != nil && s.work.After(file) != nil
}

// HoldsTests reports whether a file is a test, or what a test reads.
func (s Side) HoldsTests(file string) bool {
	test, _ := s.conventional(file)
	return (test || s.work.Added(file)) && !s.work.Removed(file)
}

// Mixed is for a changed file that configures both the code and its tests, such as
// package.json. It returns the new file with the old test settings, and the
// old file with the new ones. ok is false unless those settings have changed.
func (s Side) Mixed(file string) (oldTests, newTests []byte, ok bool) {
	name := path.Base(file)
	var graft func(code, tests []byte) []byte
	if name == "package.json" {
		graft = s.graftPackage
	}
	for _, c := range conventions {
		if r := c.mixed[name]; r != nil {
			graft = r.graft
		}
	}
	if graft == nil || s.work.Removed(file) {
		return nil, nil, false
	}
	before, after := s.work.Before(file), s.work.After(file)
	if oldTests = graft(after, before); bytes.Equal(oldTests, after) {
		return nil, nil, false
	}
	return oldTests, graft(before, after), true
}

// Inline reports whether a file that is not on the test side had tests inside it.
func (s Side) Inline(file string) bool {
	if strings.HasSuffix(file, ".py") && strings.Contains(strings.Join(s.work.Checks, " "), "doctest") {
		return bytes.Contains(s.work.Before(file), []byte(">>> "))
	}
	return slices.ContainsFunc(conventions, func(c convention) bool {
		tests := c.inline[path.Ext(file)]
		return tests != nil && tests().Match(s.work.Before(file))
	})
}

// endsAs reports whether one of the globs matches the end of a path.
func endsAs(globs, file string) bool {
	for glob := range strings.FieldsSeq(globs) {
		if !strings.Contains(glob, "/") && doublestar.MatchUnvalidated(glob, path.Base(file)) ||
			strings.Contains(glob, "/") && doublestar.MatchUnvalidated("**/"+glob, file) {
			return true
		}
	}
	return false
}
