package land

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/branch"
)

// The note of a move in several repositories has a later version, since earlier releases would finish only one.
const (
	moveSchema    = "delegate-task.landing-move.v1"
	severalSchema = "delegate-task.landing-move.v2"
)

// pending is a move that has begun. It is in the first repository's git folder from before the first change to any of the
// user's repositories until the last of its pieces has been released. For at least as long, each of the others has a
// pointer to it: a note with no Records. So a landing in any of them finishes this one first.
type pending struct {
	Schema string `json:"schema"`
	branch.Move
	// Beside has the moves of the further repositories, and With the roots of their checkouts. A pointer's has the first's.
	Beside []*branch.Move `json:"beside,omitempty"`
	With   []git.Name     `json:"with,omitempty"`
	// Made is true once the branches and the checkouts have it.
	Made bool `json:"made"`
	// Store is the runs folder of the pieces, and Records what they get.
	Store   journal.Store       `json:"store"`
	Records []contracts.Landing `json:"records"`
	// Flags are those with which to land a piece again that has landed only in part.
	Flags string `json:"flags,omitempty"`

	// with has the checkouts that With names, once the note has been read.
	with []git.Checkout
}

func notePath(c git.Checkout) string { return filepath.Join(c.CommonDir, moveFile) }

// add is called for each repository, the first one first.
func (m *pending) add(move branch.Move) {
	if move.Prefix == "" {
		m.Schema, m.Move = moveSchema, move
		return
	}
	m.Schema, m.Beside, m.With = severalSchema, append(m.Beside, &move), append(m.With, git.Name(move.In.Root))
}

func (m *pending) moves() []*branch.Move { return append([]*branch.Move{&m.Move}, m.Beside...) }

func (m *pending) write() error {
	for _, move := range m.Beside {
		if err := journal.WriteJSON(notePath(move.In), pending{Schema: severalSchema, With: []git.Name{git.Name(m.In.Root)}}); err != nil {
			return err
		}
		failpoint.At("land_move_pointed_at")
	}
	defer failpoint.At("land_move_noted")
	return journal.WriteJSON(notePath(m.In), m)
}

func (m *pending) remove() error {
	for _, move := range m.moves() {
		if err := os.Remove(notePath(move.In)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		failpoint.At("land_note_removed")
	}
	return nil
}

// readPending returns the note or the pointer in c's repository, or nil.
func readPending(c git.Checkout) (*pending, error) {
	m, err := journal.ReadJSON[pending](notePath(c))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || !m.sound() {
		return nil, contracts.Errorf[contracts.NewerFormat]("%s is damaged, or was written by a newer delegate; upgrade, "+
			"or look at `git status` and remove it", notePath(c))
	}
	for _, root := range m.With {
		other, there := git.At(string(root))
		if !there {
			return nil, contracts.Refusef("a landing that was killed also takes in %q, which cannot be reached; bring that back, "+
				"or look at `git status` and remove %s", root, notePath(c))
		}
		m.with = append(m.with, other)
	}
	m.In = c
	for i, move := range m.Beside {
		move.In = m.with[i]
	}
	return &m, nil
}

func (m *pending) sound() bool {
	whole := len(m.Beside) == len(m.With) && !slices.Contains(m.Beside, nil) && !m.isPointer()
	return (m.Schema == moveSchema || m.Schema == severalSchema) && (whole || m.isPointer() && len(m.Beside) == 0)
}

func (m *pending) isPointer() bool { return len(m.Records) == 0 }
