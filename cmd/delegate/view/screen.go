// Package view draws results for people. Whatever came from a user or an agent
// passes through plaintext.Printable here, so no control sequence reaches a terminal.
package view

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/term"

	"delegate/contracts"
)

// Screen is an output stream and what it can show.
type Screen struct {
	*os.File
	Style
	Terminal bool
	// Redraws says that it obeys escape sequences.
	Redraws bool
}

// Style is how text may be dressed. Width is zero where lines have no limit.
type Style struct {
	Colour bool
	Width  int
}

// NewScreen finds out what f can show.
func NewScreen(f *os.File) *Screen {
	s := &Screen{File: f, Terminal: term.IsTerminal(int(f.Fd()))}
	if s.Terminal {
		s.Redraws = os.Getenv("TERM") != "dumb" && enableEscapes(f)
		s.Colour = s.Redraws && os.Getenv("NO_COLOR") == ""
		s.Width, _, _ = term.GetSize(int(f.Fd()))
	}
	return s
}

// Height is the number of lines of a terminal, and zero for anything else.
func (s *Screen) Height() int {
	_, height, _ := term.GetSize(int(s.Fd()))
	return max(0, height)
}

// Redraw replaces the terminal's current line, on a terminal that can erase one.
func (s *Screen) Redraw(text string) {
	if !s.Redraws {
		return
	}
	width, _, _ := term.GetSize(int(s.Fd()))
	if width < 2 {
		width = 80
	}
	fmt.Fprintf(s, "\r%s\x1b[K", s.Dim(Cut(line(text), width-1)))
}

// The terminal's own palette suits light and dark backgrounds alike.
func (s Style) paint(code, text string) string {
	if !s.Colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bold marks a heading.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks a detail.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Good marks what went well.
func (s Style) Good(text string) string { return s.paint("32", text) }

// Bad marks what went wrong.
func (s Style) Bad(text string) string { return s.paint("31", text) }

// Warn marks what needs a look.
func (s Style) Warn(text string) string { return s.paint("33", text) }

// Active marks what is under way.
func (s Style) Active(text string) string { return s.paint("36", text) }

// State colours a status, or the state of a run, a flow or a task. text is shown in the word's colour.
func (s Style) State(word, text string) string {
	switch word {
	case "starting", "running", "open", "dispatched":
		return s.Active(text)
	case "successful", "completed":
		return s.Good(text)
	case "failed", "lost", "damaged":
		return s.Bad(text)
	case "pending", "ready", "skipped", "done":
		return s.Dim(text)
	}
	return s.Warn(text)
}

// Standing shows a status, or the state of what has none yet.
func (s Style) Standing(state contracts.State, status *contracts.Status) string {
	word := line(cmp.Or(string(contracts.Value(status)), string(state)))
	return s.State(word, word)
}
