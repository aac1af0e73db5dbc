// Package project works out how a repository is set up and tested, and writes its first config.
package project

import (
	"path/filepath"
	"slices"
	"strings"

	"delegate/journal"
	"delegate/status/gitstate/git"
	"delegate/supervisor/proc/launch"
)

// survey is what the table of kinds says of a tree.
type survey struct {
	kinds, setup, verify []string
	// others are test commands that one in verify stands for.
	others []string
	// needs are the ignored files that a space should get.
	needs []git.Name
	// spaces says whether any can be made.
	spaces bool
}

func (t tree) survey() (s survey) {
	var languages []string
	whole := false
	for _, k := range kinds() {
		fails := func(holds sign) bool { return !holds(t) }
		if slices.Contains(languages, k.language) || slices.ContainsFunc(k.when, fails) {
			continue
		}
		if tool, args, _ := strings.Cut(k.verify, " "); strings.Contains(tool, "/") && !launch.IsSh("") {
			k.verify = filepath.FromSlash(tool) + " " + args // cmd would take a slash for a flag.
		}
		languages = append(languages, k.language)
		s.kinds = appendText(s.kinds, k.name)
		s.setup = appendText(s.setup, k.setup)
		switch {
		case k.tested != nil && !k.tested(t):
		case whole:
			s.others = appendText(s.others, k.verify)
		default:
			s.verify, whole = appendText(s.verify, k.verify), k.whole
		}
		for _, name := range k.needs {
			s.needs = append(s.needs, t.ignoredAs(name)...)
		}
	}
	slices.Sort(s.needs)
	s.needs = slices.Compact(s.needs)
	return s
}

func appendText(list []string, text string) []string {
	if text == "" {
		return list
	}
	return append(list, text)
}

// ignoredAs finds the ignored files of a name, in the root or a folder that is the project's own.
func (t tree) ignoredAs(name string) (found []git.Name) {
	for _, ignored := range t.ignored {
		switch {
		case strings.HasSuffix("/"+string(ignored), "/"+name):
			found = append(found, ignored)
		// Git lists a folder in place of its files, or its files if it holds the rule that ignores them.
		case git.Name(name).Under(ignored) || ignored.Under(git.Name(name)):
			if journal.Exists(filepath.Join(t.root, name)) {
				found = append(found, git.Name(name))
			}
		}
	}
	return found
}
