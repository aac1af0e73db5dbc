package forge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
)

const (
	recordFormat = "delegate-task.pull.v1"
	recordFile   = "pull.json"
)

// Record is what is stored of one piece's pull request. It is written before each push, so that a kill loses none.
type Record struct {
	Format string `json:"format"`
	// ID is the id that the piece had when it was first pushed, and Piece the latest that is known, which outlasts a prune.
	ID    string `json:"id"`
	Piece string `json:"piece"`
	// The pull request goes from Branch of Head to Base of Repo.
	Repo   Repo   `json:"repo"`
	Base   string `json:"base"`
	Head   Repo   `json:"head"`
	Branch string `json:"branch"`
	// Pushed is the last version that is known to be on the branch, and Trying those that may be.
	Pushed Version   `json:"pushed,omitzero"`
	Trying []Version `json:"trying,omitempty"`
	// Earlier is the version that a pull request before this one brought to Base.
	Earlier Version `json:"earlier,omitzero"`
	// Landed is set before the piece is marked so. Later versions then no longer include Pushed.
	Landed bool `json:"landed,omitempty"`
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
	Name     string `json:"name"`
	Commit   string `json:"commit"`
	Title    string `json:"title"`
	Opening  string `json:"opening"`
	Evidence string `json:"evidence"`
	// Partial is set once the work has been moved onto its own branch. Its patch then lacks what was pushed before.
	Partial bool `json:"partial,omitempty"`
}

// See notes a pull request as it is now.
func (r *Record) See(p Pull) {
	r.Pull = contracts.PullRequest{Number: p.Number, URL: p.URL, State: p.Standing(r.Answered), SeenAt: contracts.Now()}
	r.MergeCommit = p.MergeCommit.Oid
}

// Holds reports whether the pull request has a version, and its evidence.
func (r *Record) Holds(version string) bool {
	return r.Pull.Number != 0 && r.Pushed.Name == version && r.Described == r.Pushed.Commit
}

// Ended reports whether the pull request is merged or closed.
func (r *Record) Ended() bool {
	return r.Pull.State == contracts.PullMerged || r.Pull.State == contracts.PullClosed
}

// InBase returns the last version that has been merged, if later ones include it.
func (r *Record) InBase() Version {
	switch {
	case r.Landed:
		return Version{}
	case r.Pull.State == contracts.PullMerged:
		return r.Pushed
	}
	return r.Earlier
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
			all[s.Latest(r.Piece)] = r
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
	if err := disk.MakePrivate(s.dir("")); err != nil {
		return err
	}
	return journal.WithLockSoon(s.Store.Work("pulls.lock"), do)
}

// Create stores a record in the place of any with its id.
func (s Records) Create(r *Record) error {
	r.Format, r.Piece = recordFormat, s.Latest(r.ID)
	return s.locked(func() error {
		if err := disk.MakePrivate(s.dir(r.ID)); err != nil {
			return err
		}
		if err := journal.Sync(s.dir("")); err != nil {
			return err
		}
		return journal.WriteJSON(filepath.Join(s.dir(r.ID), recordFile), r)
	})
}

// Update changes the stored record, which another command may have changed meanwhile, and leaves the result in r.
func (s Records) Update(r *Record, edit func(*Record)) error {
	return s.locked(func() error {
		stored, err := s.read(r.ID)
		if err != nil {
			return err
		}
		edit(stored)
		stored.Piece = s.Latest(stored.Piece)
		*r = *stored
		return journal.WriteJSON(filepath.Join(s.dir(r.ID), recordFile), r)
	})
}

// Try notes a version that is about to be pushed.
func (s Records) Try(r *Record, v Version, whole change.Set) error {
	if err := whole.SaveWhole(s.Changes(r, v)); err != nil {
		return err
	}
	return s.Update(r, func(r *Record) { r.Trying = append(r.Trying, v) })
}

// Arrive notes that a version is on the branch. The others that were tried can no longer be pushed there.
func (s Records) Arrive(r *Record, v Version) error {
	past := append(slices.Clone(r.Trying), r.Pushed)
	err := s.Update(r, func(r *Record) { r.Pushed, r.Trying, r.Answered, r.Sent = v, nil, append(r.Answered, r.Sent...), nil })
	for _, old := range past {
		if err == nil && old.Commit != "" && old.Commit != v.Commit {
			err = journal.RemoveTree(s.Changes(r, old))
		}
	}
	return err
}

// EndLanded has mark note a piece as landed, and then forgets its pull request.
func (s Records) EndLanded(r *Record, mark func() error) error {
	if err := s.Update(r, func(r *Record) { r.Landed = true }); err != nil {
		return err
	} else if err := mark(); err != nil {
		return err
	}
	return s.Remove(r)
}

// Remove forgets a pull request.
func (s Records) Remove(r *Record) error {
	return s.locked(func() error { return journal.RemoveTree(s.dir(r.ID)) })
}
