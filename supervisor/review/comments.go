package review

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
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
}

// Path is the file to edit.
func (d *Draft) Path() string { return filepath.Join(string(d.notes), "comments.txt") }

func (n Notes) draftRecord() string { return filepath.Join(string(n), "draft.json") }

// Unsent returns a draft that has comments, or may have, and otherwise nil.
func (n Notes) Unsent() *Draft {
	d, err := journal.ReadJSON[Draft](n.draftRecord())
	if err != nil || d.Format != draftFormat {
		d = Draft{}
	}
	d.notes = n
	if message, _, err := d.Message(); message == "" && (err == nil || !journal.Exists(d.Path())) {
		return nil
	}
	return &d
}

// Draft returns the comments that have yet to be sent, or else begins some on a diff.
func (n Notes) Draft(title string, files []File) (*Draft, error) {
	if unsent := n.Unsent(); unsent != nil {
		return unsent, nil
	}
	d := &Draft{Format: draftFormat, notes: n, Quoted: []quote{
		{Text: "> " + plaintext.OneLine(title, 200)},
		{Text: "> Write each comment on new lines, under the line that it is about. What you"},
		{Text: "> write above the first file is about the whole. With none, nothing is sent."},
		{},
	}}
	for _, file := range files {
		d.Quoted = append(d.Quoted, quote{}, quote{Text: "> ==== " + file.Path, Path: file.Path})
		for _, line := range file.Lines {
			if line.Number == 0 {
				d.Quoted = append(d.Quoted, quote{Text: "> " + line.Text, Path: file.Path})
			} else {
				d.Quoted = append(d.Quoted, quote{fmt.Sprintf("> %4d %s", line.Number, line.Text), file.Path, line.Number, line.Text})
			}
		}
	}
	var text strings.Builder
	for _, q := range d.Quoted {
		text.WriteString(q.Text + "\n")
	}
	if err := os.MkdirAll(string(n), journal.DirMode); err != nil {
		return nil, err
	}
	// An old file must not be read against the new record, or its quotes would pass for comments.
	if err := os.RemoveAll(d.Path()); err != nil {
		return nil, err
	}
	if err := journal.WriteJSON(n.draftRecord(), d); err != nil {
		return nil, err
	}
	return d, journal.WriteDurably(d.Path(), []byte(text.String()))
}

// Remove deletes a draft that has been sent, or is empty.
func (d *Draft) Remove() error {
	return errors.Join(os.RemoveAll(d.Path()), os.RemoveAll(d.notes.draftRecord()))
}

// Message gives the comments as the agent gets them, each with its place. It is empty if there are none.
// Whatever is no quoted line counts as a comment, so that one typed into the diff itself is not lost.
func (d *Draft) Message() (message string, count int, err error) {
	f, err := os.Open(d.Path())
	if err != nil {
		return "", 0, err
	}
	defer f.Close()
	text, err := plaintext.ReadText(f, 4*maxDiff, d.Path())
	if err != nil {
		return "", 0, contracts.Refusef("%v", err)
	}
	var comments []string
	var written strings.Builder
	at := -1
	flush := func() {
		if comment := strings.Trim(written.String(), "\n"); strings.TrimSpace(comment) != "" {
			comments = append(comments, d.place(at)+comment)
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
	if len(comments) == 0 {
		return "", 0, nil
	}
	const lead = "I have reviewed your work. Deal with each of these comments. Lines that begin with > quote your diff.\n\n"
	return lead + strings.Join(comments, "\n\n"), len(comments), nil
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

// place says where a comment under a quote is.
func (d *Draft) place(at int) string {
	if at < 0 || d.Quoted[at].Path == "" {
		return "On the whole change:\n"
	}
	q := d.Quoted[at]
	if q.Line == 0 {
		return "On " + q.Path + ":\n"
	}
	code := ""
	for i := at; i > at-quotedLines && d.Quoted[i].Line > 0; i-- {
		code = "> " + d.Quoted[i].Code + "\n" + code
	}
	if strings.HasPrefix(q.Code, "-") {
		return fmt.Sprintf("On %s, the removed line %d:\n%s", q.Path, q.Line, code)
	}
	return fmt.Sprintf("On %s, line %d:\n%s", q.Path, q.Line, code)
}
