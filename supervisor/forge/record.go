package forge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"delegate/contracts"
	"delegate/journal"
)

const (
	recordFormat = "delegate-task.pull.v1"
	recordFile   = "pull.json"
)

// Record is what is stored of one piece's pull request. It is written before each push, so that a kill loses none.
type Record struct {
	Format string `json:"format"`
	// ID is the id that the piece had when it was first pushed.
	ID string `json:"id"`
	// The pull request goes from Branch of Head to Base of Repo.
	Repo   Repo   `json:"repo"`
	Base   string `json:"base"`
	Head   Repo   `json:"head"`
	Branch string `json:"branch"`
	// Pushed is the last version that is known to be on the branch, and Trying those that may be.
	Pushed Version   `json:"pushed,omitzero"`
	Trying []Version `json:"trying,omitempty"`
	// Described is the commit whose evidence the pull request has.
	Described string `json:"described,omitempty"`
	// Pull has no number until it is opened.
	Pull        contracts.PullRequest `json:"pull,omitzero"`
	MergeCommit string                `json:"merge_commit,omitempty"`
	// Sent are the reviews that the session has been given, and Answered those of them that a push has followed.
	Sent     []string `json:"sent,omitempty"`
	Answered []string `json:"answered,omitempty"`
}

// Version is one version of a piece as a commit, with what is to be said of it.
type Version struct {
	RunID    string `json:"run_id"`
	Commit   string `json:"commit"`
	Title    string `json:"title"`
	Opening  string `json:"opening"`
	Evidence string `json:"evidence"`
}

// See notes a pull request as it is now.
func (r *Record) See(p Pull) {
	r.Pull = contracts.PullRequest{Number: p.Number, URL: p.URL, State: p.Standing(r.Answered), SeenAt: contracts.Now()}
	r.MergeCommit = p.MergeCommit.Oid
}

// Records are the pull requests of one runs folder.
type Records struct {
	Store journal.Store
	// Latest maps an id to that of the piece's latest version.
	Latest func(id string) string
}

func (s Records) dir(id string) string { return s.Store.Work("pulls", id) }

// Changes is where the whole patch of a version is kept. The next version is pushed as its difference from that.
func (s Records) Changes(r *Record, v Version) string { return filepath.Join(s.dir(r.ID), v.Commit) }

// All returns the records by the latest ids of their pieces, and with an error those that could be read.
func (s Records) All() (map[string]*Record, error) {
	entries, err := os.ReadDir(s.dir(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	all := map[string]*Record{}
	for _, entry := range entries {
		r, unread := s.read(entry.Name())
		if unread == nil {
			all[s.Latest(r.ID)] = r
		} else if !errors.Is(unread, fs.ErrNotExist) {
			err = unread
		}
	}
	return all, err
}

// Of returns a piece's record, or nil if it is sure that there is none.
func (s Records) Of(id string) (*Record, error) {
	all, err := s.All()
	if r := all[s.Latest(id)]; r != nil {
		return r, nil
	}
	return nil, err
}

func (s Records) read(id string) (*Record, error) {
	r, err := journal.ReadJSON[Record](filepath.Join(s.dir(id), recordFile))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the record of a pull request cannot be read (%w); remove %s to forget that pull request", err, s.dir(id))
	case r.Format != recordFormat:
		return nil, contracts.Errorf[contracts.NewerFormat]("%s was written by a newer delegate; upgrade this one", s.dir(id))
	}
	return &r, nil
}

func (s Records) locked(do func() error) error {
	if err := os.MkdirAll(s.dir(""), journal.DirMode); err != nil {
		return err
	}
	return journal.WithLockSoon(s.Store.Work("pulls.lock"), do)
}

// Create stores a record in the place of any with its id.
func (s Records) Create(r *Record) error {
	r.Format = recordFormat
	return s.locked(func() error {
		if err := os.MkdirAll(s.dir(r.ID), journal.DirMode); err != nil {
			return err
		}
		if err := journal.Sync(s.dir("")); err != nil {
			return err
		}
		return journal.WriteJSON(filepath.Join(s.dir(r.ID), recordFile), r)
	})
}

// Update changes the stored record, which another command may have changed meanwhile, and leaves the result in r.
func (s Records) Update(r *Record, change func(*Record)) error {
	return s.locked(func() error {
		stored, err := s.read(r.ID)
		if err != nil {
			return err
		}
		change(stored)
		*r = *stored
		return journal.WriteJSON(filepath.Join(s.dir(r.ID), recordFile), r)
	})
}

// Remove forgets a pull request.
func (s Records) Remove(r *Record) error {
	return s.locked(func() error { return journal.RemoveTree(s.dir(r.ID)) })
}
