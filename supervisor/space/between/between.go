// Package between looks after the folders of a space that lie above its repositories, and so belong to none.
package between

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/unsaved"
)

// workspaceFiles tie the projects below them together, and lockFiles are what their tools write beside them.
const (
	workspaceFiles = "go.work package.json pnpm-workspace.yaml .npmrc .yarnrc.yml lerna.json nx.json turbo.json deno.json tsconfig.json " +
		"tsconfig.base.json Cargo.toml rust-toolchain.toml pyproject.toml settings.gradle settings.gradle.kts build.gradle " +
		"build.gradle.kts pom.xml Directory.Build.props Directory.Packages.props cabal.project stack.yaml dune-workspace " +
		".editorconfig AGENTS.md CLAUDE.md GEMINI.md"
	lockFiles = "go.work.sum package-lock.json pnpm-lock.yaml yarn.lock bun.lock deno.lock Cargo.lock uv.lock stack.yaml.lock"
	// installedFiles are written with those, and not copied.
	installedFiles = ".pnp.cjs .pnp.loader.mjs"
)

// Space is a space with the further repositories Repos.
type Space struct {
	// Path is the root of its first repository, and Origin that of the checkout.
	Path, Origin string
	// Folder holds all of its repositories.
	Folder string
	Repos  []contracts.Repo
}

// folders returns, as named from the first repository, the folders from each repository's parent up to the space's.
func (s Space) folders() (names []git.Name) {
	for _, repo := range append([]contracts.Repo{{}}, s.Repos...) {
		for dir := repo.From(s.Path); len(dir) > len(s.Folder); {
			dir = filepath.Dir(dir)
			names = append(names, git.NameOf(s.Path, dir))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// workspace names the files of a list in each of those folders, whether or not they exist.
func (s Space) workspace(list string) (names []git.Name) {
	for _, folder := range s.folders() {
		for name := range strings.FieldsSeq(list) {
			names = append(names, folder+"/"+git.Name(name))
		}
	}
	return names
}

// Copy brings the user's workspace files, and the links by which they named a repository.
func (s Space) Copy() error {
	for _, name := range s.workspace(workspaceFiles + " " + lockFiles) {
		if err := copyFile(name.From(s.Origin), name.From(s.Path)); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	for _, repo := range s.Repos {
		if !git.Name(repo.Link).IsPrefix() {
			continue
		}
		link := git.Name(repo.Link).From(s.Path)
		if err := os.MkdirAll(filepath.Dir(link), 0o777); err != nil {
			return err
		}
		if err := disk.Link(repo.From(s.Path), link, true); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%w; give --repo the folder that %s leads to", err, git.Printable(repo.Link))
		}
	}
	return nil
}

// Portable names the workspace files that may go to another machine. Those left out often hold a registry's token.
func (s Space) Portable() []git.Name {
	return slices.DeleteFunc(s.workspace(workspaceFiles+" "+lockFiles), func(name git.Name) bool {
		return strings.HasSuffix(string(name), "/.npmrc") || strings.HasSuffix(string(name), "/.yarnrc.yml")
	})
}

// Digest is equal for as long as Copy would bring the same.
func (s Space) Digest() (digest string) {
	for _, name := range s.workspace(workspaceFiles + " " + lockFiles) {
		if info, err := disk.Lstat(disk.RealPath(name.From(s.Origin))); err == nil {
			digest = git.Sum(fmt.Sprint(digest, name, disk.StampOf(info)))
		}
	}
	return digest
}

// Entries names the files and folders that are no repository, and hold none.
func (s Space) Entries() (names []git.Name) {
	above := s.folders()
	for _, folder := range above {
		entries, _ := os.ReadDir(folder.From(s.Path))
		for _, entry := range entries {
			name := git.NameOf(s.Path, filepath.Join(folder.From(s.Path), entry.Name()))
			if !s.isRepo(name) && !slices.Contains(above, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s Space) isRepo(name git.Name) bool {
	return name == "." || slices.ContainsFunc(s.Repos, func(r contracts.Repo) bool { return r.Prefix == string(name) })
}

func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return disk.CloneFile(disk.RealPath(from), to, info.Mode().Perm())
}

// Listing has the size and time of each file, by its name from the first repository.
type Listing map[git.Name]string

// List lists the files that are in no repository, less what tools make.
func (s Space) List() Listing {
	if len(s.Repos) == 0 {
		return nil
	}
	files, above := Listing{}, s.folders()
	made := strings.Fields(lockFiles + " " + installedFiles)
	_ = filepath.WalkDir(s.Folder, func(path string, entry fs.DirEntry, err error) error {
		name := git.NameOf(s.Path, path)
		switch {
		case err != nil:
			files[name] = "unreadable"
		case slices.Contains(above, name):
		case entry.IsDir() && (s.isRepo(name) || unsaved.IsToolFolder(path)):
			return fs.SkipDir
		case !entry.IsDir() && !slices.Contains(made, entry.Name()) && !unsaved.IsByProduct(git.Name(entry.Name())):
			if info, err := entry.Info(); err == nil {
				files[name] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
			}
		}
		return nil
	})
	return files
}

// Changed names the files that have been written or removed since the listing.
func (s Space) Changed(since Listing) (names []git.Name) {
	now := s.List()
	for _, listing := range []Listing{now, since} {
		for name := range listing {
			if now[name] != since[name] {
				names = append(names, name)
			}
		}
	}
	return names
}

// Relist returns a listing from which nothing has changed, unless it is a workspace file that has since the given one.
func (s Space) Relist(since Listing) Listing {
	now := s.List()
	for _, name := range s.workspace(workspaceFiles) {
		if delete(now, name); since[name] != "" {
			now[name] = since[name]
		}
	}
	return now
}
