package include

import (
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/environ"
	"delegate/status/gitstate/git"
)

// Space is a space's folder, and the root of the checkout that it was made from.
type Space struct {
	Path, Origin string
	// Repos are the further repositories.
	Repos []contracts.Repo
}

// each returns every repository as a space of its own.
func (s Space) each() []Space {
	all := []Space{{Path: s.Path, Origin: s.Origin}}
	for _, repo := range s.Repos {
		all = append(all, Space{Path: repo.From(s.Path), Origin: repo.From(s.Origin)})
	}
	return all
}

// searchPaths are the variables that say where programs and modules are found.
var searchPaths = []string{
	"PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH", "NODE_PATH", "RUBYLIB", "BUNDLE_GEMFILE", "PERL5LIB",
	"CLASSPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "GOWORK",
}

// counterpart returns the space's own copy of a path in or above the checkouts, or else the path.
func (s Space) counterpart(path string) string {
	places := s.each()
	for _, repo := range s.Repos {
		var above Space
		above.Path, _ = git.Name(repo.Prefix).Climb(s.Path)
		above.Origin, _ = git.Name(repo.Prefix).Climb(s.Origin)
		places = append(places, above)
	}
	for _, repo := range places {
		if name, ok := nameIn(repo.Origin, path); ok && journal.Exists(name.From(repo.Path)) {
			return name.From(repo.Path)
		}
	}
	return path
}

// Env returns the variables that a command in the space's folder dir needs in place
// of those in env, so that it finds the space's files and the user's hooks.
func (s Space) Env(env []string, dir string) (pairs []string) {
	values := map[string]string{}
	for _, name := range searchPaths {
		paths := filepath.SplitList(environ.Get(env, name))
		for i, path := range paths {
			paths[i] = s.counterpart(path)
		}
		values[name] = joinList(paths)
	}
	// A Python that imports the checkout gives way to the space's own, if it has one.
	if s.pythonLeak(values["PATH"], environ.Home(env)) != "" {
		for _, own := range []string{dir + "/.venv", dir + "/venv", s.Path + "/.venv", s.Path + "/venv"} {
			if isVirtualenv(own) {
				rest := slices.DeleteFunc(filepath.SplitList(values["PATH"]),
					func(bin string) bool { return isVirtualenv(filepath.Dir(bin)) })
				values["PATH"], values["VIRTUAL_ENV"] = joinList(slices.Insert(rest, 0, filepath.Join(own, programs))), filepath.Clean(own)
				break
			}
		}
	}
	for _, name := range searchPaths {
		if values[name] != environ.Get(env, name) {
			pairs = append(pairs, name+"="+values[name])
		}
	}
	var settings string
	for _, setting := range git.Needs {
		settings += " " + shellWord(setting)
	}
	for _, repo := range s.each() {
		settings = strings.TrimSpace(settings + " " + repo.hooksSetting())
	}
	if settings != "" {
		pairs = append(pairs, "GIT_CONFIG_PARAMETERS="+strings.TrimSpace(environ.Get(env, "GIT_CONFIG_PARAMETERS")+" "+settings))
	}
	return pairs
}

func joinList(paths []string) string { return strings.Join(paths, string(filepath.ListSeparator)) }

func isVirtualenv(dir string) bool { return journal.Exists(filepath.Join(dir, "pyvenv.cfg")) }
