package prepare

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/environ"
)

// scratch is where a confined command keeps what is no part of its work.
type scratch struct {
	// folders are those of writable that must be made first.
	writable, folders []string
	env               []string
}

// caches says where tools keep what they can make again: in the folder that a
// variable names, or else in one under HOME, or with neither in the work tree.
var caches = []struct {
	variable, underHome string
	// parts are what is cached, where the folder holds programs or settings too.
	parts []string
}{
	{"XDG_CACHE_HOME", ".cache", nil},
	{"GOPATH", "go", []string{"pkg"}},
	{"npm_config_cache", ".npm", nil},
	{"CARGO_HOME", ".cargo", []string{"registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache"}},
	{"CARGO_TARGET_DIR", "", nil},
	{"RUFF_CACHE_DIR", "", nil},
	{"MYPY_CACHE_DIR", "", nil},
}

// movedCaches name folders that lie in one of the above unless they are set.
var movedCaches = []string{
	"GOCACHE", "GOMODCACHE", "GOTMPDIR", "NPM_CONFIG_CACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "YARN_CACHE_FOLDER", "CCACHE_DIR",
}

func privateTemp(folder journal.Folder) []string {
	temp := folder.Path(journal.TempDir)
	return []string{"TMPDIR=" + temp, "TMP=" + temp, "TEMP=" + temp}
}

// scratch gives a read-only command the user's own caches, which are warm and may
// be all that there is offline. For one that is missing, or that overlaps what
// must stay read-only, the tool is sent to the run's temp folder.
func (p *Prepared) scratch(readOnly []string) (s scratch) {
	m, folder := p.Meta, p.Order.Folder
	if m.Permission != contracts.Sandbox {
		// The checks run the agent's code, which must not get into the user's next build.
		return scratch{env: privateTemp(folder)}
	}
	getenv := func(name string) string { return environ.Get(p.Order.Shell.Env, name) }
	home := getenv("HOME")
	kept := append([]string{string(folder.Store()), home}, readOnly...)
	apart := func(dir string) bool {
		within := slices.ContainsFunc(readOnly, func(path string) bool { return holds(path, []string{dir}) })
		return filepath.IsAbs(dir) && !within && !holds(dir, kept)
	}
	usable := func(dir string) bool {
		info, err := os.Stat(dir)
		return err == nil && info.IsDir() && apart(dir)
	}
	share := func(variable, dir string, parts []string) {
		switch {
		case !usable(dir):
			own := filepath.Join(folder.Path(journal.TempDir), strings.ToLower(variable))
			s.folders, s.env = append(s.folders, own), append(s.env, variable+"="+own)
		case parts == nil:
			s.writable = append(s.writable, dir)
		default:
			for _, part := range parts {
				s.writable = append(s.writable, filepath.Join(dir, part))
				if part[0] != '.' {
					s.folders = append(s.folders, filepath.Join(dir, part))
				}
			}
		}
	}
	// Many programs know this one only by its path.
	if general := filepath.Join(home, ".cache"); apart(general) {
		s.writable, s.folders = []string{general}, []string{general}
	}
	for _, c := range caches {
		dir, _, _ := strings.Cut(getenv(c.variable), string(os.PathListSeparator))
		if dir == "" && c.underHome != "" {
			dir = filepath.Join(home, c.underHome)
		}
		if !slices.Contains(s.writable, dir) {
			share(c.variable, dir, c.parts)
		}
	}
	for _, variable := range movedCaches {
		if dir := getenv(variable); dir != "" {
			share(variable, dir, nil)
		}
	}
	// The usual temp folder has the shorter path, which a socket in it may need.
	if temp := cmp.Or(getenv("TMPDIR"), "/tmp"); m.Confine || !usable(temp) {
		s.env = append(s.env, privateTemp(folder)...)
	} else {
		s.writable = append(s.writable, temp)
	}
	if !m.Confine && usable("/tmp") && !slices.Contains(s.writable, "/tmp") {
		s.writable = append(s.writable, "/tmp")
	}
	return s
}
