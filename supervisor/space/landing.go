package space

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// landingName fails checkName, which keeps that space out of every list and sweep, and the name from any other.
const landingName = "_landing"

// LandingPath is the place of the space in which a repository's work is committed and checked. It belongs to no run,
// is on no branch, and is kept between landings. Whoever uses it must hold the repository's landing lock.
// Each list of further repositories has a space of its own.
func LandingPath(c git.Checkout, repos []contracts.Repo) (string, error) {
	s, err := repoFolderOf(c)
	name := landingName
	if len(repos) > 0 {
		all := c.Root
		for _, repo := range repos {
			all += "\x00" + repo.Prefix + "\x00" + repo.Link
		}
		name += "-" + git.Sum(all)[:12]
	}
	// The folder of locks is what tells a space's folder from those below it.
	err = errors.Join(err, disk.MakePrivate(filepath.Join(string(s), locks)))
	return filepath.Join(string(s), name, firstBelow(c.Root, repos)), err
}

// LandingNotes is a folder for the user of the landing space at path. It goes with the space.
func LandingNotes(path string) string { return sidecar(path, baselines) }

// OpenLanding returns the record of the landing space, and whether the space is fit for use.
func OpenLanding(path string) (Record, bool) {
	r, err := Open(path)
	unfit := func(t Tree) bool { return !t.Intact() || len(t.Entries()) == 0 }
	return r, err == nil && !slices.ContainsFunc(r.Trees(), unfit)
}

// Landings returns the records of the landing spaces whose first repository holds dir, or of all if dir is "".
func Landings(dir string) (found []Record) {
	all, _ := repoFolders(dir)
	for _, s := range all {
		names, _ := fs.Glob(os.DirFS(filepath.Join(string(s), records)), landingName+"*.json")
		for _, name := range names {
			if r, err := Open(filepath.Join(string(s), strings.TrimSuffix(name, ".json"))); err == nil {
				found = append(found, r)
			}
		}
	}
	return found
}

// MakeLanding makes a landing space anew, with the files of each repository's base and the submodules that the user has checked out.
func MakeLanding(ctx context.Context, c git.Checkout, wanted contracts.Space) (r Record, warnings []string, err error) {
	path := wanted.Path
	if err := checkOutside(folderOf(path), c.Root, wanted); err != nil {
		return r, nil, err
	}
	if err := RemoveLanding(ctx, path); err != nil {
		return r, nil, err
	}
	m := &Made{record: newRecord(c, wanted)}
	m.record.Name = filepath.Base(folderOf(path))
	for i := range m.record.Repos {
		m.record.Repos[i].Branch = ""
	}
	trees, err := m.locate(c, "")
	if err == nil {
		err = m.checkOut(ctx, trees)
	}
	if err == nil {
		err = m.fill(ctx, trees)
	}
	if err == nil {
		err = m.record.Save()
	}
	if err != nil {
		return r, nil, errors.Join(err, RemoveLanding(context.WithoutCancel(ctx), path))
	}
	return m.record, m.Warnings, os.Remove(sidecar(path, making))
}

// Save stores the record of a landing space.
func (r Record) Save() error { return r.write(records) }

// RemoveLanding removes the landing space at path, if there is one, after its teardown.
func RemoveLanding(ctx context.Context, path string) error {
	if journal.Exists(sidecar(path, records)) {
		if err := journal.MoveDurably(sidecar(path, records), sidecar(path, making)); err != nil {
			return err
		}
	}
	return removeUnready(ctx, path)
}
