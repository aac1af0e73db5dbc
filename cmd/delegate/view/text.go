package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"delegate/journal/plaintext"
)

// line makes outside text safe for one line.
func line(text string) string { return plaintext.OneLine(text, 1000) }

// Cut keeps at most width cells of safe text.
func Cut(text string, width int) string { return ansi.Truncate(text, max(0, width), "…") }

// Left fits safe text to exactly width cells.
func Left(text string, width int) string {
	text = Cut(text, width)
	return text + padding(text, width)
}

// Right does so with the text at the right.
func Right(text string, width int) string { return Left(padding(text, width)+text, width) }

func padding(text string, width int) string {
	return strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// Table aligns rows in columns. Its cells are safe already, and may be coloured,
// which text/tabwriter cannot measure.
func Table(rows [][]string) string {
	// A row's last cell may run on.
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row[:max(0, len(row)-1)] {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		var text string
		for i, cell := range row {
			text += cell + padding(cell, widths[i]+2)
		}
		table.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	return table.String()
}

// tabulate draws one row an item.
func tabulate[T any](items []T, row func(T) []string) string {
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return Table(rows)
}

// fit cuts each line of a page to the terminal's width.
func (s Style) fit(page string) string {
	if s.Width <= 0 {
		return page
	}
	lines := strings.Split(page, "\n")
	for i := range lines {
		lines[i] = Cut(lines[i], s.Width)
	}
	return strings.Join(lines, "\n")
}

// page is labelled paragraphs, aligned.
type page struct {
	Style
	text strings.Builder
}

const labelWidth = 12

// headline opens the page with a sentence.
func (p *page) headline(sentence string, good bool) {
	for text := range strings.SplitSeq(ansi.Wordwrap(sentence, p.Width, ""), "\n") {
		if !good {
			text = p.Bad(text)
		}
		p.text.WriteString(p.Bold(text) + "\n")
	}
	p.gap()
}

func (p *page) gap() { p.text.WriteString("\n") }

// add appends safe paragraphs under a label, leaving out the empty ones.
func (p *page) add(label string, paragraphs ...string) {
	for _, paragraph := range paragraphs {
		if paragraph == "" {
			continue
		}
		if p.Width > 2*labelWidth {
			paragraph = ansi.Wordwrap(paragraph, p.Width-labelWidth, "")
		}
		for text := range strings.SplitSeq(paragraph, "\n") {
			p.text.WriteString(strings.TrimRight(Left(p.Bold(label), labelWidth)+text, " ") + "\n")
			label = ""
		}
	}
}

// prose makes outside text safe for a page, and keeps it to a page's length.
func prose(text string) string {
	const most = 4000
	if runes := []rune(text[:min(len(text), 4*most+4)]); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	return strings.TrimSpace(plaintext.Printable(text))
}

// names lists paths, quoting any that could be misread.
func names(paths []string) string {
	const most = 30
	var shown []string
	for _, path := range paths[:min(len(paths), most)] {
		if strings.Contains(path, ",") || line(path) != path {
			path = strconv.Quote(path)
		}
		shown = append(shown, path)
	}
	if more := len(paths) - most; more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(shown, ", ")
}

// commas joins the parts that are not empty.
func commas(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// Count writes a number with its thousands apart.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && n > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// dollars writes a cost.
func dollars(usd float64) string {
	if usd < 1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Seconds writes a length of time in at most two units.
func Seconds(s float64) string {
	d := time.Duration(s * float64(time.Second))
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", s)
	case d < time.Hour:
		return d.Round(time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}

func either(holds bool, yes, no string) string {
	if holds {
		return yes
	}
	return no
}
