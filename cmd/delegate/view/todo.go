package view

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
)

// oneLineWidth is the narrowest terminal in which a row of `todo` takes one line, and not two.
const oneLineWidth = 120

type todoGroup struct {
	title string
	paint func(string) string
	rows  []printed.TodoRow
	shown int
}

// Todo draws the work that waits, in at most height lines. With a height of zero it draws every row.
func Todo(style Style, list *printed.Todo, height int, everywhere bool) string {
	groups := todoGroups(style, list.Rows)
	foot := ""
	if list.Finished > 0 {
		lister := either(everywhere, "delegate list", "delegate list --here")
		foot = style.Dim(fmt.Sprintf("%d more finished in the last day, with nothing to land: %s", list.Finished, lister)) + "\n"
	}
	if len(groups) == 0 {
		return "Nothing to do" + either(everywhere, "", " in this repository") + ".\n" + foot
	}
	narrow := style.Width > 0 && style.Width < oneLineWidth
	room := len(list.Rows)
	if height > 0 {
		// Each group has a heading and a gap, and the prompt comes back below.
		room = height - 2*len(groups) - strings.Count(foot, "\n")
		if narrow {
			room /= 2
		}
	}
	share(groups, max(room, len(groups)))
	var shown []printed.TodoRow
	for _, g := range groups {
		shown = append(shown, g.rows[:g.shown]...)
	}
	lines := todoLines(style, shown, narrow, everywhere)
	var parts []string
	for _, g := range groups {
		parts = append(parts, g.heading(style, everywhere)+"\n"+strings.Join(lines[:g.shown], ""))
		lines = lines[g.shown:]
	}
	return style.fit(strings.Join(parts, "\n") + foot)
}

func todoGroups(style Style, rows []printed.TodoRow) []*todoGroup {
	of := func(group printed.TodoGroup) []printed.TodoRow {
		return slices.DeleteFunc(slices.Clone(rows), func(row printed.TodoRow) bool { return row.Group != group })
	}
	groups := []*todoGroup{
		{title: "Needs you", paint: style.Warn, rows: of(printed.TodoNeedsYou)},
		{title: "Ready", paint: style.Good, rows: of(printed.TodoReady)},
		{title: "Under way", paint: style.Active, rows: of(printed.TodoUnderWay)},
	}
	return slices.DeleteFunc(groups, func(g *todoGroup) bool { return len(g.rows) == 0 })
}

// share deals out the rows that there is room for, so that no group pushes another off the screen.
func share(groups []*todoGroup, room int) {
	for dealt := true; dealt; {
		dealt = false
		for _, g := range groups {
			if room > 0 && g.shown < len(g.rows) {
				g.shown++
				room--
				dealt = true
			}
		}
	}
}

func (g *todoGroup) heading(style Style, everywhere bool) string {
	var notes []string
	if g.rows[0].Group == printed.TodoReady && len(g.rows) > 1 && !everywhere {
		notes = append(notes, "delegate land --all")
	}
	if more := len(g.rows) - g.shown; more > 0 {
		notes = append(notes, fmt.Sprintf("%d more in: delegate todo%s | less", more, either(everywhere, " --all", "")))
	}
	heading := style.Bold(g.paint(fmt.Sprintf("%s (%d)", g.title, len(g.rows))))
	return strings.TrimSpace(heading + "  " + style.Dim(strings.Join(notes, "    ")))
}

// todoLines draws each row. The id and the command are never cut.
func todoLines(style Style, rows []printed.TodoRow, narrow, everywhere bool) (lines []string) {
	var id, title, size, evidence, next int
	titles := make([]string, len(rows))
	for i, row := range rows {
		titles[i] = Title(row, everywhere)
		id, size, next = max(id, len(row.ShortID)), max(size, len(Size(row))), max(next, len(row.Next))
		title, evidence = max(title, ansi.StringWidth(titles[i])), max(evidence, ansi.StringWidth(row.Evidence))
	}
	if narrow {
		title, evidence = min(title, style.Width-id-size-6), min(evidence, style.Width-next-8)
	} else if style.Width > 0 {
		evidence = min(evidence, 36)
		title = max(10, min(title, style.Width-id-size-evidence-next-10))
	}
	for i, row := range rows {
		text := "  " + Left(style.Bold(row.ShortID), id) + "  " + Left(titles[i], title) + "  " + Left(Size(row), size) + "  "
		if narrow {
			text = strings.TrimRight(text, " ") + "\n      "
		}
		lines = append(lines, text+Left(style.Dim(line(row.Evidence)), evidence)+"  "+plaintext.Printable(row.Next)+"\n")
	}
	return lines
}

// Title begins with the repositories that a piece may change, if they are several or others' work is shown too.
func Title(row printed.TodoRow, everywhere bool) string {
	places := []string{filepath.Base(contracts.Value(row.Checkout))}
	for _, repo := range row.Repos {
		if !repo.ReadOnly {
			places = append(places, filepath.Base(repo.Prefix))
		}
	}
	if row.Checkout == nil || !everywhere && len(places) == 1 {
		return line(row.Title)
	}
	return line(strings.Join(places, "+") + ": " + row.Title)
}

// Size is the size of a piece's change, or empty.
func Size(row printed.TodoRow) string {
	switch {
	case row.Files == 0:
		return ""
	case row.Added+row.Removed == 0:
		return plaintext.Plural(row.Files, "file")
	}
	return fmt.Sprintf("%s +%d -%d", plaintext.Plural(row.Files, "file"), row.Added, row.Removed)
}

// Discarded says what was given up.
func Discarded(_ Style, all []printed.Discarded) string {
	var page strings.Builder
	for _, done := range all {
		fmt.Fprintf(&page, "%s %s  %s\n", either(done.Stopped, "stopped and discarded", "discarded"), done.ID, Cut(line(done.Title), 60))
		if done.HasPatch {
			fmt.Fprintf(&page, "  its patch stays until it is pruned: delegate apply %s --force\n", done.ID)
		}
	}
	return page.String()
}
