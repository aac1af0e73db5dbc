package plaintext

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// forStrip spells the controls that open and close a sequence as ansi.Strip knows them. It
// also cancels any sequence at a newline, so that one with no end hides only its own line.
var forStrip = strings.NewReplacer("\n", "\x18\n", "\u0090", "\x1bP", "\u0098", "\x1bX", "\u009b", "\x1b[",
	"\u009c", "\x1b\\", "\u009d", "\x1b]", "\u009e", "\x1b^", "\u009f", "\x1b_")

// Printable makes s safe for a terminal. It drops escape sequences, control
// characters other than newline and tab, and bidirectional overrides.
func Printable(s string) string {
	s = strings.ToValidUTF8(s, "\ufffd")
	if !strings.ContainsFunc(s, obeyed) {
		return s
	}
	// This filter alone is what protects the terminal. Strip only spares the reader the rest of each sequence.
	return strings.Map(func(r rune) rune {
		if obeyed(r) {
			return -1
		}
		return r
	}, ansi.Strip(forStrip.Replace(s)))
}

// obeyed reports whether a terminal would act on r instead of showing it.
func obeyed(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

// OneLine is Printable with white space folded, cut to width runes of which the
// last is then an ellipsis. It reads little more of s than it needs.
func OneLine(s string, width int) string {
	if width <= 0 {
		return ""
	}
	for read := min(width, len(s)) + 64; ; read *= 4 {
		words := strings.Fields(Printable(strings.ReplaceAll(s[:min(read, len(s))], "\r", " ")))
		line := strings.Join(words, " ")
		// The last rune may have been cut in two, so it does not count.
		if read >= len(s) || utf8.RuneCountInString(line)-1 > width {
			cut := Cut(line, width)
			if cut != line {
				return strings.TrimRight(strings.TrimSuffix(cut, "…"), " ") + "…"
			}
			return line
		}
	}
}

// Cut returns at most width runes, ending a cut with an ellipsis. With %q it suits a
// refused value, in which a stray space or control character may be the very fault.
func Cut(s string, width int) string {
	runes, last := 0, 0
	for i := range s {
		runes++
		if runes > width {
			return s[:last] + "…"
		}
		last = i
	}
	return s
}

// Visible makes one line of code safe for a terminal. It spells out what Printable
// drops, so that nothing is hidden from whoever reviews it.
func Visible(line string) string {
	var text strings.Builder
	for line != "" {
		r, size := utf8.DecodeRuneInString(line)
		if obeyed(r) || r == '\n' || r == utf8.RuneError && size == 1 {
			text.WriteString(strings.Trim(strconv.Quote(line[:size]), `"`))
		} else {
			text.WriteRune(r)
		}
		line = line[size:]
	}
	return text.String()
}
