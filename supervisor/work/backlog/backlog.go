// Package backlog reads the items of a Markdown list, as people write one.
package backlog

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"delegate/supervisor/work/markdown"
)

// Item is an entry of a backlog.
type Item struct {
	Line int
	// Text is its first line, and the details below that with their indentation taken off.
	Text string
	// Context has the headings and the entries that it stands under, outermost first.
	Context []string
	Done    bool
}

// form is what makes a line an item in one file.
type form int

const (
	boxes form = iota
	bullets
	plainLines
)

// Read returns the items of source, which has LF line endings. The warnings name lines that look like open items, and are none.
func Read(source string) (items []Item, warnings []string) {
	lines := splitLines(source)
	r := reader{form: formOf(lines)}
	for len(lines) > 0 {
		l, taken := lines[0], 1
		switch {
		case l.blank():
		case r.begins(lines):
			taken = r.extent(lines)
			if item := r.item(lines[:taken]); item.Text != "" {
				items = append(items, item)
			}
			// An open box under a closed one is still to be done.
			if l.box == closedBox {
				taken = 1
				r.enter(l)
			}
		default:
			r.enter(l)
			if l.kind != markdown.Fenced && strings.Contains(l.text, "[ ] ") {
				warnings = append(warnings, fmt.Sprintf("line %d has an open box, but is %s, so it is left out", l.number, notListed(l)))
			}
		}
		lines = lines[taken:]
	}
	return items, warnings
}

func notListed(l *line) string {
	if l.code() {
		return "indented as code"
	}
	return "no item of a list"
}

func formOf(lines []*line) form {
	if slices.ContainsFunc(lines, func(l *line) bool { return l.box != noBox }) {
		return boxes
	}
	for i, l := range lines {
		// Bullets that hang under a plain line are its details.
		if l.listed && (l.indent == 0 || i == 0 || lines[i-1].blank() || lines[i-1].kind >= markdown.Heading || lines[i-1].label() != "") {
			return bullets
		}
	}
	return plainLines
}

// reader knows what the lines so far have put an item under.
type reader struct {
	form form
	// headings has one for each level, and last a label.
	headings [7]string
	parents  []*line
}

// begins reports whether the first of lines begins an item.
func (r *reader) begins(lines []*line) bool {
	l := lines[0]
	switch r.form {
	case boxes:
		return l.box != noBox
	case bullets:
		return l.listed
	}
	return l.kind == markdown.Prose && !l.markup() && (l.label() == "" || r.extent(lines) > 1)
}

// extent counts the lines of the item that lines begin with.
func (r *reader) extent(lines []*line) int {
	first, n := lines[0], 1
	for i, l := range lines[1:] {
		wrapped := r.form != plainLines && n == i+1 && l.kind == markdown.Prose && !l.markup() && l.label() == ""
		switch {
		case l.blank():
		// One stray space does not nest an item.
		case l.listed && l.indent < first.indent+2, l.indent <= first.indent && !wrapped:
			return n
		default:
			n = i + 2
		}
	}
	return n
}

func (r *reader) item(lines []*line) Item {
	first := lines[0]
	r.leave(first)
	item := Item{Line: first.number, Text: strings.TrimSpace(first.text + "\n" + dedent(lines[1:]))}
	item.Context = slices.DeleteFunc(slices.Clone(r.headings[:]), func(heading string) bool { return heading == "" })
	// With no boxes to tick, people move an item under such a heading.
	filed := r.form != boxes && slices.ContainsFunc(item.Context, func(heading string) bool {
		return slices.Contains([]string{"done", "completed", "finished"}, strings.ToLower(heading))
	})
	struck := strings.HasPrefix(first.text, "~~") && strings.HasSuffix(first.text, "~~")
	item.Done = first.box == closedBox || filed || struck
	for _, parent := range r.parents {
		item.Context = append(item.Context, parent.text)
	}
	return item
}

// enter takes note of a line that later items may stand under.
func (r *reader) enter(l *line) {
	r.leave(l)
	switch {
	case l.listed:
		r.parents = append(r.parents, l)
	case l.kind >= markdown.Heading:
		level := l.kind - markdown.Heading
		clear(r.headings[level:])
		r.headings[level] = l.text
	case l.label() != "" && len(r.parents) == 0:
		r.headings[len(r.headings)-1] = l.label()
	}
}

// leave forgets the entries that l is not nested in.
func (r *reader) leave(l *line) {
	for len(r.parents) > 0 && l.indent < r.parents[len(r.parents)-1].indent+2 {
		r.parents = r.parents[:len(r.parents)-1]
	}
}

// dedent joins lines, less the indentation that they share.
func dedent(lines []*line) string {
	shared := math.MaxInt
	for _, l := range lines {
		if !l.blank() && l.indent > 0 {
			shared = min(shared, l.indent)
		}
	}
	var texts []string
	for _, l := range lines {
		column := 0
		texts = append(texts, strings.TrimLeftFunc(l.whole, func(r rune) bool {
			cut := column < shared && unicode.IsSpace(r)
			column += width(r, column)
			return cut
		}))
	}
	return strings.Join(texts, "\n")
}
