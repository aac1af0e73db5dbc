package review

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
)

const commentsFormat = "delegate-task.comments.v1"

// Comment is on a line, or without one on a file, or without a path on the whole change.
type Comment struct {
	ID string `json:"id"`
	// Version is that of the work that it was written on, if known.
	Version string `json:"version"`
	Path    string `json:"path"`
	Line    int    `json:"line"`
	// Quote has the lines of the diff, with their signs, that end in its own.
	Quote []string `json:"quote"`
	Text  string   `json:"text"`
}

// Message gives comments as the agent gets them, whose work is now at a version. It is empty if there are none.
func Message(comments []Comment, version string) string {
	if len(comments) == 0 {
		return ""
	}
	parts := []string{"I have reviewed your work. Deal with each of these comments. Lines that begin with > quote your diff."}
	for _, c := range comments {
		parts = append(parts, c.place(version)+strings.Trim(c.Text, "\n"))
	}
	return strings.Join(parts, "\n\n")
}

func (c Comment) place(version string) string {
	if c.Path == "" {
		return "On the whole change:\n"
	} else if c.Line == 0 || len(c.Quote) == 0 {
		return "On " + c.Path + ":\n"
	}
	line := fmt.Sprint("line ", c.Line)
	if strings.HasPrefix(c.Quote[len(c.Quote)-1], "-") {
		line = "the removed " + line
	}
	if c.Version != "" && c.Version != version {
		line += " of an earlier version"
	}
	return fmt.Sprintf("On %s, %s:\n> %s\n", c.Path, line, strings.Join(c.Quote, "\n> "))
}

// Pad has the comments on a piece that have yet to be sent, whether written in an editor or on the page.
// They lie in its own Notes, which come first, or in those of an id that it had before.
type Pad []Notes

// Unsent returns them all.
func (p Pad) Unsent() (all []Comment, err error) {
	for _, n := range p {
		listed, err := n.listed()
		if err != nil {
			return nil, err
		}
		typed, err := n.typed()
		if err != nil {
			return nil, err
		}
		all = joined(joined(all, listed), typed)
	}
	return all, nil
}

// Put adds a comment, or replaces the one with its id. One with no text is removed.
func (p Pad) Put(c Comment) error {
	if c.ID == "" || strings.ContainsRune(c.Text, 0) {
		return contracts.Refusef("the comment has no id, or holds a NUL byte; write it again as plain text")
	}
	return p.locked(func() error {
		same := func(other Comment) bool { return other.ID == c.ID }
		if strings.TrimSpace(c.Text) == "" {
			return p.drop(same)
		}
		if err := p[0].rewrite(same, c); err != nil {
			return err
		}
		return p[1:].drop(same)
	})
}

// Forget removes comments that have been sent, unless they have been changed since.
func (p Pad) Forget(sent []Comment) error {
	return p.locked(func() error {
		return p.drop(func(c Comment) bool {
			return slices.ContainsFunc(sent, func(s Comment) bool { return s.ID == c.ID && s.Text == c.Text })
		})
	})
}

func (p Pad) drop(which func(Comment) bool) error {
	for _, n := range p {
		if err := n.rewrite(which); err != nil {
			return err
		}
	}
	return nil
}

func (p Pad) locked(do func() error) error {
	if err := disk.MakePrivate(string(p[0])); err != nil {
		return err
	}
	return journal.WithLockSoon(filepath.Join(string(p[0]), "comments.lock"), do)
}

// joined adds the comments whose ids are new.
func joined(list, more []Comment) []Comment {
	for _, c := range more {
		if !slices.ContainsFunc(list, func(other Comment) bool { return other.ID == c.ID }) {
			list = append(list, c)
		}
	}
	return list
}

type commentList struct {
	Format   string    `json:"format"`
	Comments []Comment `json:"comments"`
}

func (n Notes) listFile() string { return filepath.Join(string(n), "comments.json") }

// listed returns the comments that are in no editor's file.
func (n Notes) listed() ([]Comment, error) {
	list, err := journal.ReadJSON[commentList](n.listFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || list.Format != commentsFormat {
		return nil, contracts.Refusef("%s is damaged, or from a later release; take your comments from it, and remove it", n.listFile())
	}
	return list.Comments, nil
}

// rewrite drops some comments and adds others. An editor may have its file open, so that joins the list only if it must change.
func (n Notes) rewrite(drop func(Comment) bool, add ...Comment) error {
	list, err := n.listed()
	if err != nil {
		return err
	}
	typed, err := n.typed()
	if err != nil {
		return err
	}
	takeIn := slices.ContainsFunc(typed, drop)
	if takeIn {
		list = joined(list, typed)
	}
	at := slices.IndexFunc(list, drop)
	if at < 0 && len(add) == 0 {
		return nil
	} else if at < 0 {
		at = len(list)
	}
	list = slices.Insert(slices.DeleteFunc(list, drop), at, add...)
	if err := journal.WriteJSON(n.listFile(), commentList{commentsFormat, list}); err != nil || !takeIn {
		return err
	}
	return n.removeDraft()
}
