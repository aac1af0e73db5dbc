package space

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// searchPaths are the variables that say where programs and modules are found.
var searchPaths = []string{
	"PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH", "NODE_PATH", "RUBYLIB", "BUNDLE_GEMFILE", "PERL5LIB",
	"CLASSPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH",
}

// counterpart returns the space's own copy of a path in the checkout, or else the path.
func (r Record) counterpart(path string) string {
	name, ok := nameIn(string(r.Origin), path)
	if own := filepath.Join(r.Path, string(name)); ok && journal.Exists(own) {
		return own
	}
	return path
}

// Env returns the variables that a command in the space's folder dir needs in place
// of those in env, so that it finds the space's files and the user's hooks.
func (r Record) Env(env []string, dir string) (pairs []string) {
	values := map[string]string{}
	for _, name := range searchPaths {
		paths := filepath.SplitList(getenv(env, name))
		for i, path := range paths {
			paths[i] = r.counterpart(path)
		}
		values[name] = strings.Join(paths, ":")
	}
	// A Python that imports the checkout gives way to the space's own, if it has one.
	if r.pythonReach(values["PATH"], getenv(env, "HOME")) != "" {
		for _, own := range []string{dir + "/.venv", dir + "/venv", r.Path + "/.venv", r.Path + "/venv"} {
			if isVirtualenv(own) {
				rest := slices.DeleteFunc(filepath.SplitList(values["PATH"]), func(bin string) bool { return isVirtualenv(filepath.Dir(bin)) })
				values["PATH"], values["VIRTUAL_ENV"] = own+"/bin:"+strings.Join(rest, ":"), own
				break
			}
		}
	}
	for _, name := range searchPaths {
		if values[name] != getenv(env, name) {
			pairs = append(pairs, name+"="+values[name])
		}
	}
	if setting := r.hooksSetting(); setting != "" {
		pairs = append(pairs, "GIT_CONFIG_PARAMETERS="+strings.TrimSpace(getenv(env, "GIT_CONFIG_PARAMETERS")+" "+setting))
	}
	return pairs
}

func getenv(env []string, name string) string {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func isVirtualenv(dir string) bool { return journal.Exists(filepath.Join(dir, "pyvenv.cfg")) }

// CheckoutLeak says how a check with this environment could test the checkout's code in
// place of the space's, and what to do about it. It is "" if no way is found.
func (r Record) CheckoutLeak(ctx context.Context, env []string) string {
	if reach := r.pythonReach(getenv(env, "PATH"), getenv(env, "HOME")); reach != "" {
		return reach + "; keep the virtualenv inside the checkout, or make the space its own .venv with --setup"
	}
	if !r.intact() {
		return ""
	}
	c, _ := git.Locate(r.Path)
	out, err := c.Git(ctx, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return fmt.Sprintf("the space could not be searched for links into the checkout (%v)", err)
	}
	for name := range strings.SplitSeq(out, "\x00") {
		// A link to a single file is no way to a module, unless it stands among packages.
		if path := filepath.Join(r.Path, name); name != "" && isDir(path) {
			if reach := r.folderReach(ctx, path, 2); reach != "" {
				return reach + "; have --setup make it afresh in the space"
			}
		}
	}
	return ""
}

// folderReach looks at an untracked folder or a link, and depth levels below it, as
// far as node_modules/@scope/package.
func (r Record) folderReach(ctx context.Context, path string, depth int) string {
	real := disk.RealPath(path)
	if name, ok := nameIn(string(r.Origin), real); ok && r.isSource(ctx, name) {
		return fmt.Sprintf("%q leads to the checkout's %q", path, real)
	}
	entries, _ := os.ReadDir(path)
	for _, e := range entries {
		below, reach := filepath.Join(path, e.Name()), ""
		switch {
		case e.Name() == "pyvenv.cfg":
			reach = r.importReach(path)
		case e.Name() == "CMakeCache.txt":
			reach = r.fileReach(below, "CMAKE_HOME_DIRECTORY:")
		case depth > 0 && (e.Type()&fs.ModeSymlink != 0 || e.IsDir() && e.Name()[0] == '@'):
			reach = r.folderReach(ctx, below, depth-1)
		}
		if reach != "" {
			return reach
		}
	}
	return ""
}

// isSource tells the checkout's own files from what it ignores, which a setup may well share.
func (r Record) isSource(ctx context.Context, name git.Name) bool {
	if slices.Contains(strings.Split(string(name), "/"), "node_modules") {
		return false // That spares a git process for each package.
	}
	return !git.Checkout{Root: string(r.Origin)}.Ignores(ctx, filepath.Join(string(r.Origin), string(name)))
}

// pythonReach looks at the first Python on path.
func (r Record) pythonReach(path, home string) string {
	for _, bin := range filepath.SplitList(path) {
		if !filepath.IsAbs(bin) || !journal.Exists(bin+"/python3") && !journal.Exists(bin+"/python") {
			continue
		}
		prefix := filepath.Dir(bin)
		if reach := r.importReach(prefix); reach != "" || isVirtualenv(prefix) {
			return reach
		}
		// Where pip installs for a system's Python, and with --user.
		return cmp.Or(r.importReach(filepath.Join(prefix, "local")), r.importReach(filepath.Join(home, ".local")))
	}
	return ""
}

// importReach looks for an editable install of the checkout in a Python installation.
func (r Record) importReach(prefix string) string {
	for _, pattern := range []string{"*.pth", "*.egg-link", "*editable*.py"} {
		hooks, _ := fs.Glob(os.DirFS(prefix), "lib/*/*-packages/"+pattern)
		for _, hook := range hooks {
			if reach := r.fileReach(filepath.Join(prefix, hook), ""); reach != "" {
				return reach
			}
		}
	}
	return ""
}

// fileReach looks for the checkout in those lines of a file that begin with key.
func (r Record) fileReach(path, key string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxRelocated {
		return ""
	}
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, key) {
			continue
		}
		if found := mentions(string(r.Origin), line); len(found) > 0 {
			return fmt.Sprintf("%q names the checkout's %q", path, filepath.Join(string(r.Origin), string(found[0].name)))
		}
	}
	return ""
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
