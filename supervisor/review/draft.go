package review

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
)

const (
	draftFormat = "delegate-task.draft.v1"
	// quotedLines is how many lines of the diff go with a comment, up to the one that it stands under.
	quotedLines = 4
)

// Draft is a diff, quoted as in a mail, between whose lines a person writes. It stays on disk until it is sent.
type Draft struct {
	Format string `json:"format"`
	// Version is that of the work whose diff it quotes.
	Version string `json:"version,omitempty"`
	// Quoted is the file as it was before they wrote in it.
	Quoted []quote `json:"quoted"`
	notes  Notes
}

type quote struct {
	Text string `json:"text"`
	Path string `json:"path,omitempty"`
	// Line is the number of a line of the diff, and Code that line.
	Line int    `json:"line,omitempty"`
	Code string `json:"code,omitempty"`
	// Version is set if the line is not from the draft's own diff.
	Version string `json:"version,omitempty"`
}

// Path is the file to edit.
func (d *Draft) Path() string { return d.notes.draftFile() }

func (n Notes) draftFile() string { return filepath.Join(string(n), "comments.txt") }

func (n Notes) draftRecord() string { return filepath.Join(string(n), "draft.json") }

func (n Notes) storedDraft() *Draft {
	d, err := journal.ReadJSON[Draft](n.draftRecord())
	if err != nil || d.Format != draftFormat {
		d = Draft{}
	}
	d.notes = n
	return &d
}

// typed returns the comments in an editor's file.
func (n Notes) typed() ([]Comment, error) {
	if !journal.Exists(n.draftFile()) {
		return nil, nil
	}
	comments, err := n.storedDraft().Comments()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return comments, err
}

// Draft gives a file to edit, with the diff of a version, and moves all the unsent comments into it.
func (p Pad) Draft(title, version string, files []File) (d *Draft, err error) {
	err = p.locked(func() error {
		typed, unreadable := p[0].typed()
		unsent, err := p.Unsent()
		// A file that has them all is opened as it was left. So is one that cannot be read, for only they can mend it.
		if unreadable != nil || len(typed) > 0 && len(typed) == len(unsent) {
			d = p[0].storedDraft()
			return nil
		} else if err != nil {
			return err
		}
		all := func(Comment) bool { return true }
		if err := p[0].rewrite(all, unsent...); err != nil {
			return err
		}
		if err := p[1:].drop(all); err != nil {
			return err
		}
		d = &Draft{Format: draftFormat, Version: version, notes: p[0], Quoted: quoteDiff(title, files)}
		if err := d.write(unsent); err != nil {
			return err
		}
		return disk.RemoveAll(p[0].listFile())
	})
	return d, err
}

func quoteDiff(title string, files []File) []quote {
	quoted := []quote{
		{Text: "> " + plaintext.OneLine(title, 200)},
		{Text: "> Write each comment on new lines, under the line that it is about. What you"},
		{Text: "> write above the first file is about the whole. With none, nothing is sent."},
		{},
	}
	for _, file := range files {
		quoted = append(quoted, quote{}, quote{Text: "> ==== " + file.Path, Path: file.Path})
		for _, line := range file.Lines {
			q := quote{Text: "> " + line.Text, Path: file.Path}
			if line.Number != 0 {
				q.Text, q.Line, q.Code = fmt.Sprintf("> %4d %s", line.Number, line.Text), line.Number, line.Text
			}
			quoted = append(quoted, q)
		}
	}
	return quoted
}

// write makes the file, with each comment under its line.
func (d *Draft) write(comments []Comment) error {
	under := map[int]string{}
	for _, c := range comments {
		at := d.quoteFor(c)
		under[at] += strings.Trim(c.Text, "\n") + "\n\n"
	}
	var text strings.Builder
	for i, q := range d.Quoted {
		text.WriteString(q.Text + "\n" + under[i])
	}
	// An old file must not be read against the new record, or its quotes would pass for comments.
	if err := disk.RemoveAll(d.Path()); err != nil {
		return err
	}
	if err := journal.WriteJSON(d.notes.draftRecord(), d); err != nil {
		return err
	}
	return journal.WriteDurably(d.Path(), []byte(text.String()))
}

// quoteFor returns the quote under which a comment belongs. If the diff lacks its lines, they are added at the end.
func (d *Draft) quoteFor(c Comment) int {
	if c.Path == "" {
		return slices.Index(d.Quoted, quote{})
	}
	for i, q := range d.Quoted {
		if q.Path == c.Path && q.Line == c.Line && slices.Equal(d.commentAt(i).Quote, c.Quote) {
			return i
		}
	}
	d.Quoted = append(d.Quoted, quote{}, quote{Text: "> ==== " + c.Path + ", as it was when you wrote this", Path: c.Path})
	for _, code := range c.Quote {
		d.Quoted = append(d.Quoted, quote{Text: ">      " + code, Path: c.Path, Line: c.Line, Code: code, Version: c.Version})
	}
	return len(d.Quoted) - 1
}

// Remove deletes a draft that has been sent, or is empty.
func (d *Draft) Remove() error { return d.notes.removeDraft() }

func (n Notes) removeDraft() error {
	return errors.Join(disk.RemoveAll(n.draftFile()), disk.RemoveAll(n.draftRecord()))
}

// Comments reads the file. Whatever is no quoted line counts as a comment, so that one typed into the diff itself is not lost.
func (d *Draft) Comments() (comments []Comment, err error) {
	f, err := disk.Open(d.Path())
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := plaintext.ReadText(f, 4*maxDiff, d.Path())
	if err != nil {
		return nil, contracts.Refusef("%v", err)
	}
	var written strings.Builder
	at := -1
	flush := func() {
		if comment := strings.Trim(written.String(), "\n"); strings.TrimSpace(comment) != "" {
			c := d.commentAt(at)
			c.ID, c.Text = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, at, c.place(""), comment))), comment
			comments = append(comments, c)
		}
		written.Reset()
	}
	for line := range strings.Lines(text) {
		next, rest := d.find(at, line)
		if next > at {
			flush()
			at = next
		}
		written.WriteString(rest)
	}
	flush()
	return comments, nil
}

// find returns the quote after at that a line is, or else at, and what the line has beside it.
func (d *Draft) find(at int, line string) (found int, rest string) {
	if !strings.HasPrefix(line, ">") {
		return at, line
	}
	// Editors strip white space at the ends of lines, and turn tabs into spaces.
	words := strings.Fields(line)
	for i := at + 1; i < len(d.Quoted); i++ {
		if slices.Equal(strings.Fields(d.Quoted[i].Text), words) {
			return i, ""
		}
	}
	if next := at + 1; next < len(d.Quoted) && d.Quoted[next].Line > 0 {
		if added, extends := strings.CutPrefix(line, d.Quoted[next].Text); extends {
			return next, strings.TrimLeft(added, " \t")
		} else if len(words) > 1 && words[1] == fmt.Sprint(d.Quoted[next].Line) {
			return next, "I changed that line to:\n" + line
		}
	}
	return at, line
}

// commentAt gives the place of a comment under a quote.
func (d *Draft) commentAt(at int) Comment {
	if at < 0 {
		return Comment{Version: d.Version}
	}
	q := d.Quoted[at]
	c := Comment{Version: cmp.Or(q.Version, d.Version), Path: q.Path, Line: q.Line}
	for i := at; i > at-quotedLines && d.Quoted[i].Line > 0; i-- {
		c.Quote = slices.Insert(c.Quote, 0, d.Quoted[i].Code)
	}
	return c
}
