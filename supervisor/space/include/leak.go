package include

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
	"delegate/journal/environ"
	"delegate/status/gitstate/git"
)

// PythonLeak says how the Python of this environment imports the checkout's code, and what to do about it, or is "".
func (s Space) PythonLeak(env []string) string {
	if leak := s.pythonLeak(environ.Get(env, "PATH"), environ.Home(env)); leak != "" {
		return leak + "; keep the virtualenv inside the checkout, or make the space its own .venv with --setup"
	}
	return ""
}

// FolderLeak says how an untracked folder of the space leads to the checkout's code, and what to do about it, or is "".
func (s Space) FolderLeak(ctx context.Context) string {
	for _, repo := range s.each() {
		if leak := s.untrackedLeak(ctx, repo.Path); leak != "" {
			return leak
		}
	}
	return ""
}

func (s Space) untrackedLeak(ctx context.Context, root string) string {
	out, err := git.In(root).Git(ctx, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return fmt.Sprintf("the space could not be searched for links into the checkout (%v)", err)
	}
	for name := range strings.SplitSeq(out, "\x00") {
		// A link to a single file is no way to a module, unless it stands among packages.
		if path := filepath.Join(root, name); name != "" && isDir(path) {
			if leak := s.folderLeak(ctx, path, 2); leak != "" {
				return leak + "; have --setup make it afresh in the space"
			}
		}
	}
	return ""
}

// manifests are the files in which a project says where its dependencies lie.
const manifests = "go.mod go.work package.json pnpm-workspace.yaml Cargo.toml pyproject.toml requirements.txt Gemfile"

// DependencyLeak says how one repository depends on the checkout of another, and what to do about it, or is "".
// above names the files that lie in none of them.
func (s Space) DependencyLeak(ctx context.Context, above []git.Name) string {
	if len(s.Repos) == 0 {
		return ""
	}
	for i, repo := range s.each() {
		out, err := git.In(repo.Path).Git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
		if err != nil {
			return fmt.Sprintf("the space could not be searched for paths into the checkouts (%v)", err)
		}
		// A go.work is mostly ignored.
		if leak := pathLeak(slices.Delete(s.each(), i, i+1), repo.Path, append(git.SplitNames(out), "go.work")); leak != "" {
			return leak
		}
	}
	return pathLeak(s.each(), s.Path, above)
}

// pathLeak looks for the repositories' checkouts in the links and manifests among some files, named from root.
func pathLeak(repos []Space, root string, files []git.Name) string {
	const remedy = "; use a relative path there"
	names := strings.Fields(manifests)
	for _, name := range files {
		path := name.From(root)
		target, _ := os.Readlink(path)
		for _, repo := range repos {
			if _, ok := nameIn(repo.Origin, target); ok {
				return fmt.Sprintf("%q leads to the checkout's %q", path, target) + remedy
			}
		}
		if !slices.Contains(names, filepath.Base(path)) {
			continue
		}
		if leak := fileLeak(repos, path, ""); leak != "" {
			return leak + remedy
		}
	}
	return ""
}

// folderLeak looks at an untracked folder or a link, and depth levels below it, as
// far as node_modules/@scope/package.
func (s Space) folderLeak(ctx context.Context, path string, depth int) string {
	real := disk.RealPath(path)
	for _, repo := range s.each() {
		if name, ok := nameIn(repo.Origin, real); ok && repo.isSource(ctx, name) {
			return fmt.Sprintf("%q leads to the checkout's %q", path, real)
		}
	}
	entries, _ := os.ReadDir(path)
	for _, e := range entries {
		below, leak := filepath.Join(path, e.Name()), ""
		switch {
		case e.Name() == "pyvenv.cfg":
			leak = cmp.Or(s.importLeak(path), s.launcherLeak(path))
		case e.Name() == "CMakeCache.txt":
			leak = fileLeak(s.each(), below, "CMAKE_HOME_DIRECTORY:")
		case depth > 0 && (disk.IsLink(e.Type()) || e.IsDir() && e.Name()[0] == '@'):
			leak = s.folderLeak(ctx, below, depth-1)
		}
		if leak != "" {
			return leak
		}
	}
	return ""
}

// isSource tells the checkout's own files from what it ignores, which a setup may well share.
func (s Space) isSource(ctx context.Context, name git.Name) bool {
	if slices.Contains(strings.Split(string(name), "/"), "node_modules") {
		return false // That spares a git process for each package.
	}
	return !git.Checkout{Root: s.Origin}.Ignores(ctx, filepath.Join(s.Origin, string(name)))
}

// pythonLeak looks at the first Python on path.
func (s Space) pythonLeak(path, home string) string {
	for _, bin := range filepath.SplitList(path) {
		holds := func(python string) bool { return journal.Exists(filepath.Join(bin, python)) }
		if !filepath.IsAbs(bin) || !slices.ContainsFunc(pythons, holds) {
			continue
		}
		prefix := filepath.Dir(bin)
		if isDir(filepath.Join(bin, packages)) { // On Windows, a Python that is in no virtualenv lies at its top.
			prefix = bin
		}
		if leak := s.importLeak(prefix); leak != "" || isVirtualenv(prefix) {
			return leak
		}
		if leak := s.shimLeak(bin); leak != "" {
			return leak
		}
		// Where pip installs for a system's Python, and with --user.
		return cmp.Or(s.importLeak(filepath.Join(prefix, "local")), s.importLeak(filepath.Join(home, userBase)))
	}
	return ""
}

// shimLeak looks at the Pythons behind the shims of pyenv, asdf or mise. Any of them may be chosen, by a file in any folder.
func (s Space) shimLeak(bin string) string {
	if filepath.Base(bin) != "shims" {
		return ""
	}
	for _, folder := range []string{"versions", "installs/python"} {
		folder = filepath.Join(filepath.Dir(bin), folder)
		versions, _ := os.ReadDir(folder)
		for _, version := range versions {
			if leak := s.importLeak(filepath.Join(folder, version.Name())); leak != "" {
				return leak
			}
		}
	}
	return ""
}

// importLeak looks for an editable install of the checkout in a Python installation.
func (s Space) importLeak(prefix string) string {
	for _, pattern := range []string{"*.pth", "*.egg-link", "*editable*.py"} {
		hooks, _ := fs.Glob(os.DirFS(prefix), packages+"/"+pattern)
		users, _ := fs.Glob(os.DirFS(prefix), "Python*/site-packages/"+pattern)
		for _, hook := range append(hooks, users...) {
			if leak := fileLeak(s.each(), filepath.Join(prefix, hook), ""); leak != "" {
				return leak
			}
		}
	}
	return ""
}

// launcherLeak looks in a copied virtualenv for a program that could not be relocated, as uv's for Windows
// cannot, and so starts the Python of a checkout that imports its own code.
func (s Space) launcherLeak(venv string) string {
	launchers, _ := fs.Glob(os.DirFS(venv), programs+"/*.exe")
	for _, repo := range s.each() {
		original := git.NameOf(repo.Path, venv).From(repo.Origin)
		if len(launchers) == 0 || s.importLeak(original) == "" {
			continue
		}
		for _, launcher := range launchers {
			path := filepath.Join(venv, launcher)
			if info, err := os.Stat(path); err != nil || info.Size() > maxRelocated {
				continue
			}
			if data, _ := os.ReadFile(path); strings.Contains(strings.ToLower(string(data)), strings.ToLower(filepath.Join(original, programs))) {
				return fmt.Sprintf("%q starts the Python of the checkout's %q", path, original)
			}
		}
	}
	return ""
}

// fileLeak looks for the repositories' checkouts in those lines of a file that begin with key, and are no comments.
func fileLeak(repos []Space, path, key string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxRelocated {
		return ""
	}
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if bare := strings.TrimSpace(line); !strings.HasPrefix(line, key) || strings.HasPrefix(bare, "#") || strings.HasPrefix(bare, "//") {
			continue
		}
		for _, repo := range repos {
			if found := mentions(repo.Origin, line); len(found) > 0 {
				return fmt.Sprintf("%q names the checkout's %q", path, found[0].name.From(repo.Origin))
			}
		}
	}
	return ""
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
