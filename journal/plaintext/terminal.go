package plaintext

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable makes s safe for a terminal. It drops escape sequences, control
// characters other than newline and tab, and bidirectional overrides.
func Printable(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	for r := range printableRunes(s) {
		if r != '\r' {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// OneLine is Printable with white space folded, cut to width runes of which the
// last is then an ellipsis. It reads no more of s than it needs.
func OneLine(s string, width int) string {
	if width <= 0 {
		return ""
	}
	var out []rune
	space := false
	for r := range printableRunes(s) {
		if unicode.IsSpace(r) {
			space = len(out) > 0
			continue
		}
		if space {
			out, space = append(out, ' '), false
		}
		if out = append(out, r); len(out) > width {
			return strings.TrimRight(string(out[:width-1]), " ") + "…"
		}
	}
	return string(out)
}

// Cut returns at most width runes, ending a cut with an ellipsis. With %q it suits a
// refused value, in which a stray space or control character may be the very fault.
func Cut(s string, width int) string {
	runes, last := 0, 0
	for i := range s {
		if runes++; runes > width {
			return s[:last] + "…"
		}
		last = i
	}
	return s
}

// printableRunes also yields carriage returns, which separate words.
func printableRunes(s string) iter.Seq[rune] {
	return func(yield func(rune) bool) {
		for rest := s; rest != ""; {
			r, n := utf8.DecodeRuneInString(rest)
			rest = rest[n:]
			switch {
			case r == 0x1b && rest != "" && rest[0] >= '@' && rest[0] <= '_':
				rest = afterSequence(rune(rest[0])+0x40, rest[1:])
			case r == 0x1b:
				rest = afterFinal(rest, '/')
			case r >= 0x80 && r <= 0x9f:
				rest = afterSequence(r, rest)
			case r < ' ' && r != '\n' && r != '\t' && r != '\r', r == 0x7f:
			case r >= 0x202a && r <= 0x202e, r >= 0x2066 && r <= 0x2069:
			case !yield(r):
				return
			}
		}
	}
}

// afterSequence skips what belongs to the C1 control that came before s.
func afterSequence(control rune, s string) string {
	switch control {
	case 0x9b: // CSI
		return afterFinal(s, '?')
	case 0x90, 0x98, 0x9d, 0x9e, 0x9f: // DCS, SOS, OSC, PM, APC
		// One that is never terminated hides no more than its own line.
		if i := strings.IndexAny(s, "\a\x1b\u009c\n"); i >= 0 {
			return s[i:]
		}
		return ""
	}
	return s
}

// afterFinal skips parameter bytes, which go up to last, and one final byte.
func afterFinal(s string, last byte) string {
	i := 0
	for i < len(s) && s[i] >= ' ' && s[i] <= last {
		i++
	}
	if i < len(s) && s[i] > last && s[i] <= '~' {
		i++
	}
	return s[i:]
}
