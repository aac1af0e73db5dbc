package space

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
)

// UsersFolder returns the root of the checkout that holds dir, or from inside a
// space the checkout that it was made from. Outside a repository it is dir, and in a
// space that has no record it is empty.
func UsersFolder(dir string) string {
	dir = disk.RealPath(dir)
	if state, err := stateDir(); err == nil {
		spaces := filepath.Join(state, "spaces") + string(filepath.Separator)
		// A space may have been made from another, whose name it may have taken since.
		for seen := map[string]bool{}; strings.HasPrefix(dir, spaces) && !seen[dir]; {
			seen[dir] = true
			dir = originOf(spaces, dir)
		}
		if dir == "" || strings.HasPrefix(dir, spaces) {
			return ""
		}
	}
	if c, ok := git.Locate(dir); ok {
		return c.Root
	}
	return dir
}

// originOf returns where the space that holds dir was made from, or nothing.
func originOf(spaces, dir string) string {
	parts := strings.SplitN(strings.TrimPrefix(dir, spaces), string(filepath.Separator), 3)
	if len(parts) < 2 {
		return ""
	}
	for _, folder := range []string{records, making} {
		if r, err := readRecord(filepath.Join(spaces, parts[0], parts[1]), folder); err == nil {
			return r.treeOf(dir).Origin
		}
	}
	return ""
}

// Find returns the space of that name in the repository that holds dir. Outside
// a repository, a name that only one space has is enough. A space's path names it
// from anywhere, even when its repository has been moved or deleted.
func Find(dir, name string) (Record, error) {
	c, inRepository := git.Locate(dir)
	byPath := filepath.IsAbs(name)
	if err := checkName(name); err != nil && !byPath {
		return Record{}, err
	}
	missing := contracts.Refusef("there is no space %q; see `delegate space list --all`", name)
	if inRepository && !byPath {
		s, err := repoFolderOf(c)
		if err != nil {
			return Record{}, err
		}
		r, err := Open(filepath.Join(string(s), name))
		if !errors.Is(err, ErrNoSpace) {
			return r, err
		}
		missing = err
	}
	all, err := List("")
	all = slices.DeleteFunc(all, func(r Record) bool {
		return r.Name != name && r.Path != filepath.Clean(name) && r.Folder() != filepath.Clean(name)
	})
	switch {
	case err != nil:
		return Record{}, err
	case len(all) == 0:
		return Record{}, missing
	case len(all) == 1 && (byPath || !inRepository || slices.Contains(all[0].Repositories, git.Name(c.CommonDir))):
		return all[0], nil
	}
	var paths []string
	for _, r := range all {
		paths = append(paths, r.Path)
	}
	return Record{}, noSpace{contracts.Refusef("the name %q is not enough here, outside its repository; "+
		"give its path instead: %s", name, plaintext.Some(paths))}
}

// List returns, oldest first, the ready spaces of the repository that holds dir,
// or of every repository if dir is "" or in none. It skips damaged records.
func List(dir string) ([]Record, error) {
	all, err := repoFolders(dir)
	found := []Record{}
	for _, s := range all {
		for _, path := range s.paths(records) {
			if r, err := readRecord(path, records); err == nil {
				found = append(found, r)
			}
		}
	}
	slices.SortFunc(found, func(a, b Record) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Path, b.Path)) })
	return found, err
}

func repoFolders(dir string) ([]repoFolder, error) {
	if c, ok := git.Locate(dir); ok && dir != "" {
		s, err := repoFolderOf(c)
		return []repoFolder{s}, err
	}
	state, err := stateDir()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(state, "spaces"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing spaces: %w", err)
	}
	var all []repoFolder
	for _, entry := range entries {
		all = append(all, repoFolder(filepath.Join(state, "spaces", entry.Name())))
	}
	return all, nil
}

// paths returns the spaces that have a record in folder.
func (s repoFolder) paths(folder string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(string(s), folder))
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok && checkName(name) == nil {
			paths = append(paths, filepath.Join(string(s), name))
		}
	}
	return paths
}
