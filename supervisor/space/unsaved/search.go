// Package unsaved searches a space for what would be lost with it: files and repositories that no patch holds,
// that the checkout lacks, and that no tool would make again.
package unsaved

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// What tools make again goes with a space. A name that people also use for their own
// files, such as out, tmp, lib or bin, is on none of these lists.
const (
	outputFolders = " Debug Release htmlcov test-results playwright-report DerivedData CMakeFiles _build .build" +
		" __pycache__ .cache .gradle .next .nuxt .svelte-kit .turbo .nx .vite .vite-temp .parcel-cache .angular .nyc_output .hypothesis" +
		" .dart_tool .terraform .zig-cache zig-out .stack-work dist-newstyle "
	dependencyFolders = " node_modules bower_components _deps Pods .venv venv .tox .nox .yarn .pnpm-store site-packages "
	outputEndings     = " .o .a .so .dylib .dll .exe .pdb .ilk .pyd .pyc .pyo .class .beam .log .out .prof .lcov .pid" +
		" .tsbuildinfo .egg-info .coverage .eslintcache .DS_Store "
	// Builds seldom write these, and agents like to leave them in a folder that git ignores.
	documentEndings = " .md .rst .adoc .patch .diff "
	// In these, a .log or an .out is what a test reads.
	fixtureFolders = " testdata fixtures __fixtures__ golden expected snapshots __snapshots__ test tests spec "
	// These names are also given to source folders, so they count only where a project has its root.
	projectOutput       = " build dist target obj coverage "
	projectDependencies = " vendor deps "
	projectFiles        = " package.json Cargo.toml pom.xml build.gradle build.gradle.kts build.sbt go.mod pyproject.toml setup.py" +
		" Makefile CMakeLists.txt meson.build mix.exs Gemfile composer.json pubspec.yaml .csproj .fsproj .vcxproj" +
		" settings.gradle settings.gradle.kts "
	// installerFiles change whenever a package manager writes to a dependency folder.
	installerFiles = " package.json .package-lock.json .modules.yaml .yarn-integrity .yarn-state.yml RECORD" +
		" modules.txt installed.json Manifest.lock .hex "
)

func listed(list, name string) bool {
	return name != "" && !strings.Contains(name, " ") && strings.Contains(list, " "+name+" ")
}

func hasOutputEnding(name git.Name) bool {
	ending := path.Ext(string(name))
	holdsFixtures := func(folder string) bool { return listed(fixtureFolders, folder) }
	isFixture := listed(" .log .out ", ending) && slices.ContainsFunc(strings.Split(string(name), "/"), holdsFixtures)
	return listed(outputEndings, ending) && !isFixture
}

// area is the kind of a place in a space. A folder's is never less than its parent's.
type area int

const (
	measured area = iota
	ignored
	dependencies
	output
	// named is no folder's: it is for a file that someone has named, whatever it looks like.
	named
)

// Space is the space to search.
type Space struct {
	// Origin is the root of the checkout that it was made from.
	Path, Origin string
	// Ignored names its ignored files and folders, and Included those that were copied from the checkout.
	Ignored, Included []git.Name
	// Followed names, sorted, the files that are measured even if ignored.
	Followed []git.Name
	// GitDirs are the worktree's own git folders.
	GitDirs []string
	// Prepared is when the setup was over. What has not changed since was copied from the checkout, or made by the setup.
	Prepared time.Time
	// Named, if set, is called when there is anything that a tool would make again.
	Named func() Names
}

// Found is what a search found.
type Found struct {
	Files, Repositories, Unreadable []git.Name
	// Empty files lose nobody's work, but a check may need them.
	Empty []git.Name
}

type search struct {
	Space
	Found
	ignored        map[git.Name]bool
	patched        map[git.Name]change.Version
	tree, checkout *change.Tree
	// edited holds included dependencies that differ from the checkout's. They count unless an installer ran.
	edited    []git.Name
	installed bool
	// outputs has the files that a tool would make again, and sources those that git sees.
	outputs, sources []git.Name
}

// Search looks through a space whose patch is set.
func Search(ctx context.Context, space Space, set change.Set) Found {
	s := &search{
		Space: space, ignored: map[git.Name]bool{}, patched: map[git.Name]change.Version{},
		tree: change.NewTree(space.Path), checkout: change.NewTree(space.Origin),
	}
	for _, name := range space.Ignored {
		s.ignored[name] = true
	}
	for _, c := range set.Changes {
		s.patched[c.Path] = c.After
	}
	s.visit(ctx, "", measured)
	s.checkNamed(ctx)
	s.Files = slices.Compact(slices.Sorted(slices.Values(s.Files)))
	return s.Found
}

func (s *search) abs(name git.Name) string { return filepath.Join(s.Path, string(name)) }

func (s *search) visit(ctx context.Context, dir git.Name, in area) {
	entries, err := os.ReadDir(s.abs(dir))
	if err != nil || ctx.Err() != nil {
		s.Unreadable = append(s.Unreadable, cmp.Or(dir, "."))
		return
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if dir != "" && (has(".git") || in != measured && has("HEAD") && has("objects") && has("refs")) {
		if s.holdsWork(ctx, dir, in) {
			s.Repositories = append(s.Repositories, dir)
			return
		}
	}
	// A rule such as dist/*, or a .gitignore that ignores all beside it, names no folder.
	outer := in
	allIgnored := dir != "" && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return !s.ignored[dir+"/"+git.Name(e.Name())] && !listed(" .gitignore .gitkeep .keep ", e.Name())
	})
	if kind := s.areaOf(dir, in, has); in != measured || allIgnored && kind != ignored {
		in = max(in, kind)
	}
	for _, entry := range entries {
		name := git.Name(path.Join(string(dir), entry.Name()))
		here := in
		if s.ignored[name] {
			here = max(here, ignored)
		}
		switch {
		case entry.Name() == ".git":
		case entry.IsDir():
			s.visit(ctx, name, here)
		case !entry.Type().IsRegular():
		case here == measured:
			s.sources = append(s.sources, name)
		case here == ignored && hasOutputEnding(name), here == output && (outer >= dependencies || !s.isReport(name)):
			s.outputs = append(s.outputs, name)
		case here == dependencies:
			s.outputs = append(s.outputs, name)
			fallthrough
		default:
			s.checkFile(ctx, name, here)
		}
	}
	if in == dependencies && outer != dependencies {
		if !s.installed {
			s.Files = append(s.Files, s.edited...)
		}
		s.edited, s.installed = nil, false
	}
}

// isReport reports whether a file is a document at the top of a project's output, and no copy of one such as its README.
func (s *search) isReport(name git.Name) bool {
	dir, file := path.Dir(string(name)), path.Base(string(name))
	return listed(documentEndings, path.Ext(file)) && listed(projectOutput, path.Base(dir)) &&
		!journal.Exists(s.abs(git.Name(path.Join(path.Dir(dir), file))))
}

// areaOf tells the kind of an ignored folder from its name, its place and its entries.
func (s *search) areaOf(dir git.Name, in area, has func(entry string) bool) area {
	switch name := path.Base(string(dir)); {
	case listed(dependencyFolders, name) || has("pyvenv.cfg"):
		return dependencies
	case listed(outputFolders, name) || listed(outputEndings, path.Ext(name)) || has("CACHEDIR.TAG") || has("CMakeCache.txt"):
		return output
	case in >= dependencies: // A package's dist is the package.
	case listed(projectOutput, name) && s.inProjectRoot(dir):
		return output
	case listed(projectDependencies, name) && s.inProjectRoot(dir):
		return dependencies
	}
	return ignored
}

// IsToolFolder reports whether the folder at an absolute path holds dependencies or output, which a tool would make again.
func IsToolFolder(dir string) bool {
	has := func(entry string) bool { return journal.Exists(filepath.Join(dir, entry)) }
	return new(search).areaOf(git.Name(filepath.ToSlash(dir)), ignored, has) != ignored
}

func (s *search) inProjectRoot(name git.Name) bool {
	parent := path.Dir(string(name))
	entries, _ := os.ReadDir(s.abs(git.Name(parent)))
	return parent == "." || slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return listed(projectFiles, e.Name()) || listed(projectFiles, path.Ext(e.Name()))
	})
}

// holdsWork reports whether the repository at dir would take anything with it.
func (s *search) holdsWork(ctx context.Context, dir git.Name, in area) bool {
	inner, ok := git.Checkout{Root: s.Path}.Inner(dir)
	if in == measured {
		// Submodules are asked for their own commits when the space is measured.
		holdsGitDir := func(entry string) bool { return git.Name(inner.GitDir).Under(git.Name(entry)) }
		return ok && !slices.ContainsFunc(s.GitDirs, holdsGitDir)
	}
	touched := filepath.WalkDir(s.abs(dir), func(file string, entry fs.DirEntry, err error) error {
		// Looking at a repository refreshes its index.
		if err == nil && !entry.IsDir() && !strings.HasSuffix(filepath.ToSlash(file), "/.git/index") {
			if info, err := disk.Lstat(file); err != nil || s.changed(info) {
				return errors.New("touched")
			}
		}
		return err
	}) != nil
	// Build tools clone what they depend on.
	if touched && ok && in >= dependencies && inner.GitDir == s.abs(dir+"/.git") {
		return !inner.IsPlainClone(ctx)
	}
	return touched
}

func (s *search) changed(info fs.FileInfo) bool {
	at := time.Unix(0, disk.StampOf(info).Changed)
	if at.Nanosecond() == 0 { // Some file systems round down, to as much as two seconds.
		at = at.Add(2 * time.Second)
	}
	return at.After(s.Prepared)
}

// checkFile notes an ignored file if the space has the only copy of what someone wrote in it.
func (s *search) checkFile(ctx context.Context, name git.Name, in area) {
	info, err := disk.Lstat(s.abs(name))
	if err != nil {
		s.Unreadable = append(s.Unreadable, name)
		return
	}
	if _, followed := slices.BinarySearch(s.Followed, name); followed || !s.changed(info) {
		return
	}
	original, _ := s.checkout.Lstat(name)
	included := original != nil && slices.ContainsFunc(s.Included, name.Under)
	if in == dependencies {
		s.installed = s.installed || listed(installerFiles, path.Base(string(name)))
		if !included || s.installed {
			return
		}
	}
	if in != named && hasOutputEnding(name) || isProgram(s.abs(name)) {
		return
	}
	if s.copied(ctx, name, original != nil && original.Size() == info.Size()) {
		return
	}
	if in == dependencies {
		s.edited = append(s.edited, name)
	} else if info.Size() == 0 {
		s.Empty = append(s.Empty, name)
	} else {
		s.Files = append(s.Files, name)
	}
}

// copied reports whether the patch or the checkout has the same content at the same path.
func (s *search) copied(ctx context.Context, name git.Name, sameSize bool) bool {
	patched := s.patched[name]
	if !sameSize && !patched.Exists() {
		return false
	}
	ours, err := s.tree.Read(ctx, name)
	if err != nil || ours.Sum == "" {
		return false
	}
	if ours.Sum == patched.Sum && patched.Kept() {
		return true
	}
	theirs, err := s.checkout.Read(ctx, name)
	return err == nil && ours.Sum == theirs.Sum
}

// isProgram reports whether a file is what a linker writes: ELF, or 64-bit Mach-O.
func isProgram(file string) bool {
	f, err := disk.OpenPlain(file)
	if err != nil {
		return false
	}
	defer f.Close()
	magic, _ := io.ReadAll(io.LimitReader(f, 4))
	return string(magic) == "\x7fELF" || string(magic) == "\xcf\xfa\xed\xfe"
}

// IsByProduct reports whether a file is a cache or a log, by its name alone.
func IsByProduct(name git.Name) bool {
	folders := strings.Split(path.Dir(string(name)), "/")
	return hasOutputEnding(name) || folders[0] == "target" || slices.ContainsFunc(folders, func(folder string) bool {
		return folder == "node_modules" || listed(outputFolders, folder) && strings.ContainsAny(folder[:1], "._")
	})
}
