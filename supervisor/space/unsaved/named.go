package unsaved

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"delegate/status/gitstate/git"
)

// Names are the paths that a space's agents wrote by their own word or tools, and those that they or their tasks only mention.
// They have any spelling, and most of the latter are no paths at all.
type Names struct{ Written, Mentioned []string }

// checkNamed notes the files that look like output or dependencies, but that someone has named.
func (s *search) checkNamed(ctx context.Context) {
	if s.Named == nil || len(s.outputs) == 0 {
		return
	}
	names := s.Named()
	written, mentioned := s.among(names.Written), s.among(names.Mentioned)
	holdsDependencies := func(folder string) bool { return listed(dependencyFolders, folder) }
	for _, name := range s.outputs {
		// An agent speaks of the tools that it has installed.
		if written(name) || mentioned(name) && !slices.ContainsFunc(strings.Split(string(name), "/"), holdsDependencies) {
			s.checkFile(ctx, name, named)
		}
	}
}

// among returns a test of whether any of the paths means a file.
func (s *search) among(paths []string) func(git.Name) bool {
	byBase := map[string][]string{}
	for _, spelled := range paths {
		spelled = path.Clean(filepath.ToSlash(spelled))
		byBase[path.Base(spelled)] = append(byBase[path.Base(spelled)], spelled)
	}
	return func(name git.Name) bool {
		return slices.ContainsFunc(byBase[path.Base(string(name))], func(spelled string) bool { return s.means(spelled, name) })
	}
}

// means reports whether a path is name's: in full, or by an end that no file has which git sees.
func (s *search) means(spelled string, name git.Name) bool {
	if spelled == string(name) || git.IsRooted(spelled) && strings.HasSuffix(spelled, "/"+string(name)) {
		return true
	}
	for strings.HasPrefix(spelled, "../") {
		spelled = spelled[len("../"):]
	}
	root := filepath.ToSlash(s.Path)
	endsSo := func(name git.Name) bool { return strings.HasSuffix(root+"/"+string(name), "/"+spelled) }
	return endsSo(name) && !slices.ContainsFunc(s.sources, endsSo)
}
