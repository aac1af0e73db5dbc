package envelope

import (
	"iter"
	"strings"
	"unicode"
)

// markedText is what one pair of markers holds.
type markedText struct {
	// start and end include the markers.
	start, end int
	body       string
	// closed is false when the answer ended, or another block began, first.
	closed bool
}

type markerAt struct {
	start, end int
	name       string
	closing    bool
}

// markedTexts yields the blocks of answer that open with this marker.
func markedTexts(answer, name string) iter.Seq[markedText] {
	return func(yield func(markedText) bool) {
		var open markerAt
		read, quoted, blockEnd := 0, false, 0
		for m := range markersIn(answer) {
			if m.start < blockEnd {
				continue
			}
			// Typed output may well quote our markers.
			quoted = open.name == outputMarker && insideJSONString(answer[read:m.start], quoted)
			read = m.end
			if quoted {
				continue
			}
			if open.name == name {
				t := markedText{open.start, m.start, answer[open.end:m.start], m.closing && m.name == name}
				if t.closed {
					t.end = m.end
				}
				if !yield(t) {
					return
				}
			}
			open = m
			if m.closing {
				open = markerAt{}
			} else if name == resultMarker && m.name == name {
				blockEnd = wholeBlockEnd(answer, m)
			}
		}
		if open.name == name {
			yield(markedText{open.start, len(answer), answer[open.end:], false})
		}
	}
}

// wholeBlockEnd returns where the closing marker starts, if it and open each lead
// a line. A marker between them is then only mentioned, as by the summary.
func wholeBlockEnd(answer string, open markerAt) int {
	if !leadsLine(answer, open.start) {
		return 0
	}
	for m := range markersIn(answer[open.end:]) {
		start := open.end + m.start
		if !leadsLine(answer, start) {
			continue
		}
		if m.closing && m.name == open.name {
			return start
		}
		break
	}
	return 0
}

// leadsLine reports whether no word comes before s[at] on its line.
func leadsLine(s string, at int) bool {
	i := strings.LastIndexFunc(s[:at], func(r rune) bool { return r == '\n' || unicode.IsLetter(r) })
	return i < 0 || s[i] == '\n'
}

// insideJSONString reports whether s ends within a string, given whether it
// starts within one. No string outlasts its line.
func insideJSONString(s string, inside bool) bool {
	if newline := strings.LastIndexByte(s, '\n'); newline >= 0 {
		s, inside = s[newline:], false
	}
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			inside = !inside
		}
	}
	return inside
}

// markersIn allows for letter case, spaces, Markdown's backslashes and a
// miscounted bracket.
func markersIn(s string) iter.Seq[markerAt] {
	return func(yield func(markerAt) bool) {
		for i := 0; ; {
			n := strings.IndexByte(s[i:], '<')
			if n < 0 {
				return
			}
			start := i + n
			i = len(s) - len(strings.TrimLeft(s[start:], `<\`))
			if strings.Count(s[start:i], "<") < 2 {
				continue
			}
			n = strings.IndexByte(s[i:min(len(s), i+40)], '>')
			if n < 0 {
				continue
			}
			name := strings.ToUpper(strings.Trim(strings.ReplaceAll(s[i:i+n], `\`, ""), " *"))
			name, closing := strings.CutPrefix(strings.ReplaceAll(strings.Replace(name, "/", "END_", 1), " ", "_"), "END_")
			if name != resultMarker && name != outputMarker {
				continue
			}
			i = len(s) - len(strings.TrimLeft(s[i+n:], `>\`))
			if start > 0 && s[start-1] == '\\' && s[start+1] == '\\' {
				start--
			}
			if !yield(markerAt{start, i, name, closing}) {
				return
			}
		}
	}
}

// ReadOutput returns the text of the answer's last output block, without code
// fences. It ignores the envelope's own template and a mention of the marker.
func ReadOutput(answer string) (text string, found bool) {
	for t := range markedTexts(withoutEchoes(answer), outputMarker) {
		body := unfenced(t.body)
		looksLikeJSON := strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[")
		mention := !strings.Contains(t.body, "\n") && found || !t.closed
		if body != outputTemplate && (looksLikeJSON || !mention) {
			text, found = body, true
		}
	}
	return text, found
}

// unfenced strips what no JSON value starts or ends with: fences, their
// language, and the decoration of the markers around it.
func unfenced(s string) string {
	const decoration = " \t\r\n`~*_#>"
	s = strings.Trim(s, decoration)
	for _, language := range [...]string{"jsonc", "json5", "json", "javascript", "text"} {
		if len(s) > len(language) && strings.EqualFold(s[:len(language)], language) {
			return strings.TrimSpace(s[len(language):])
		}
	}
	return s
}
