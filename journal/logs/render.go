package logs

import (
	"bytes"
	"encoding/json"
	"slices"
)

var (
	maskText   = []byte(Mask)
	maskString = []byte(`"` + Mask + `"`)
)

// render emits the line that find last saw, in parts, with its secrets masked.
func (m *masker) render(line []byte, emit func([]byte)) {
	if slices.ContainsFunc(m.spans, func(s span) bool { return mayBreakJSON(line, s) }) && isJSON(line) {
		renderJSON(line, m.spans, emit)
		return
	}
	renderRange(line, span{0, len(line)}, m.spans, emit)
}

// renderRange emits one part of b. A secret's mask belongs to the part in which
// the secret starts.
func renderRange(b []byte, part span, spans []span, emit func([]byte)) {
	done := part.start
	for _, s := range spans {
		if s.start >= part.end {
			break
		}
		if s.start >= done {
			emit(b[done:s.start])
			emit(maskText)
		}
		done = max(done, min(s.end, part.end))
	}
	emit(b[done:part.end])
}

// mayBreakJSON is false for a span that, in JSON, could only be plain text
// inside one string.
func mayBreakJSON(line []byte, s span) bool {
	text := line[s.start:s.end]
	inEscape := at(line, s.start-1) == '\\' || bytes.Contains(line[max(0, s.start-5):s.start], []byte(`\u`))
	return inEscape || bytes.IndexByte(text, '\\') >= 0 || bytes.IndexByte(text, '"') >= 0 ||
		len(bytes.TrimLeft(text, "0123456789+-.E,:[]{} \t\r\ntruefalsn")) == 0
}

// isJSON leaves out bare numbers and words, which are more likely plain text.
func isJSON(line []byte) bool {
	c := at(bytes.TrimLeft(line, " \t\r"), 0)
	return (c == '{' || c == '[' || c == '"') && json.Valid(line)
}

// renderJSON masks valid JSON so that it stays valid: punctuation is kept, an
// escape goes whole or not at all, and a number that is hit becomes a string.
func renderJSON(line []byte, spans []span, emit func([]byte)) {
	var done, end int
	inString := false
	for i := 0; i < len(line) && len(spans) > 0; i = end {
		end = i + 1
		mask := maskText
		switch c := line[i]; {
		case c == '"':
			inString = !inString
			continue
		case c == '\\' && line[end] == 'u':
			end = i + len(`\u0000`)
		case c == '\\':
			end++
		case inString:
		case class[c]&wordDash != 0:
			end, mask = runEnd(line, i, wordDash|dot|base64Sign), maskString
		default:
			continue
		}
		for len(spans) > 0 && spans[0].end <= i {
			spans = spans[1:]
		}
		if len(spans) == 0 || spans[0].start >= end {
			continue
		}
		if i > done {
			emit(line[done:i])
			emit(mask)
		}
		done = end
	}
	emit(line[done:])
}
