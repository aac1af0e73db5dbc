package space

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/git"
)

// landingName fails checkName, which keeps that space out of every list and sweep, and the name from any other.
const landingName = "_landing"

// LandingPath is the place of the space in which a repository's work is committed and checked. It belongs to no run,
// is on no branch, and is kept between landings. Whoever uses it must hold the repository's landing lock.
func LandingPath(c git.Checkout) (string, error) {
	s, err := repoFolderOf(c)
	return filepath.Join(string(s), landingName), err
}

// LandingNotes is a folder for the user of the landing space at path. It goes with the space.
func LandingNotes(path string) string { return sidecar(path, baselines) }

// OpenLanding returns the record of the landing space, and whether the space is fit for use.
func OpenLanding(path string) (Record, bool) {
	r, err := Open(path)
	return r, err == nil && r.intact() && journal.Exists(filepath.Join(path, ".git")) && len(r.entries()) > 0
}

// Landings returns the records of every repository's landing space.
func Landings() (found []Record) {
	all, _ := repoFolders("")
	for _, s := range all {
		if r, err := Open(filepath.Join(string(s), landingName)); err == nil {
			found = append(found, r)
		}
	}
	return found
}

// MakeLanding makes the landing space at path anew, with a commit's files and the submodules that c has checked out.
func MakeLanding(ctx context.Context, c git.Checkout, path, commit string) (r Record, warnings []string, err error) {
	if git.Name(path).Under(git.Name(c.Root)) {
		return r, nil, contracts.Refusef("the space for landing would lie inside %q; set XDG_STATE_HOME to a folder outside it", c.Root)
	}
	if err := RemoveLanding(ctx, path); err != nil {
		return r, nil, err
	}
	m := &Made{record: Record{
		Schema: recordSchema, Space: contracts.Space{Name: landingName, Path: path, Base: commit},
		Origin: git.Name(c.Root), Repository: git.Name(c.CommonDir), Created: time.Now().UTC(),
	}}
	made, err := m.checkOut(ctx, c)
	if err == nil {
		warnings, err = fillSubmodules(ctx, c, made, "", c.CommonDir)
	}
	if err == nil {
		err = m.record.Save()
	}
	if err != nil {
		return r, nil, errors.Join(err, RemoveLanding(context.WithoutCancel(ctx), path))
	}
	return m.record, warnings, os.Remove(sidecar(path, making))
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
