package stream

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"
	"unicode"
	"unsafe"

	"github.com/charmbracelet/x/ansi"
	"github.com/tidwall/gjson"

	"delegate/journal/logs"
	"delegate/journal/plaintext"
)

// A Value is part of a record. One that is missing or of another type reads as zero.
type Value = gjson.Result

// Record finds the JSON object that a line holds, past a BOM, colour codes and
// white space, and returns it with its type. Both are zero for any other line.
// The object is not validated, since most of each line is of no interest.
//
// Its strings share the line's memory, since a copy of each line would miss the
// target in docs/performance.md. Whoever keeps one must clone it.
func Record(line []byte) (event Value, kind string) {
	text := unsafe.String(unsafe.SliceData(line), len(line))
	if !braced(text) {
		text = strings.TrimSpace(stripEscapes(strings.TrimPrefix(text, "\ufeff")))
	}
	if !braced(text) {
		return Value{}, ""
	}
	event = gjson.Parse(text)
	return event, event.Get("type").Str
}

func braced(text string) bool { return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") }

func stripEscapes(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return ansi.Strip(text)
}

// Whole reports whether a record is valid JSON, and so was not cut or damaged.
func Whole(event Value) bool {
	// gjson is the faster, but puts no bound on its recursion.
	if len(event.Raw) > 1<<20 {
		return json.Valid([]byte(event.Raw))
	}
	return gjson.Valid(event.Raw)
}

func IsString(v Value) bool { return v.Type == gjson.String }
func IsNumber(v Value) bool { return v.Type == gjson.Number }
func IsTrue(v Value) bool   { return v.Type == gjson.True }

// Items yields the elements of an array, and nothing for another value.
func Items(v Value) iter.Seq[Value] {
	if !v.IsArray() {
		v = Value{}
	}
	return v.Values()
}

// FirstText returns the first string at these paths that is not empty.
func FirstText(object Value, paths ...string) string {
	for _, path := range paths {
		if text := object.Get(path).Str; text != "" {
			return text
		}
	}
	return ""
}

// ContentText reads a string, or a list of blocks with text in them.
func ContentText(content Value) string {
	texts := []string{content.Str}
	for block := range Items(content) {
		texts = append(texts, block.Get("text").Str)
	}
	return strings.Join(texts, "")
}

// A Piece is a logs.Piece with its text still in the record.
type Piece struct {
	Speaker, Part, Text Value
	Ends                bool
}

// Pieces makes a Harness.Pieces from a reader of one CLI's records.
func Pieces(read func(event Value, kind string) Piece) logs.Pieces {
	return func(line []byte) logs.Piece {
		event, kind := Record(bytes.TrimRight(line, "\r\n"))
		p := read(event, kind)
		found := logs.Piece{Speaker: strings.Clone(p.Speaker.Str), Part: strings.Clone(p.Part.Raw), Ends: p.Ends}
		if !IsString(p.Text) {
			return found
		}
		quoted := []byte(p.Text.Raw)
		// Whatever record took out of the line has moved the text.
		start := p.Text.Index + bytes.IndexByte(line, '{')
		if !bytes.HasPrefix(line[min(start, len(line)):], quoted) {
			start = bytes.LastIndex(line, quoted)
		}
		if start >= 0 {
			found.Start, found.End = start+1, start+len(quoted)-1
		}
		return found
	}
}

// OneLine makes a record's text safe to keep and to print, in at most limit characters.
func OneLine(text string, limit int) string {
	// A stray control character parts words, and must not take the next letter with it.
	words := strings.FieldsFunc(stripEscapes(text[:min(len(text), 16*limit)]), unicode.IsControl)
	return strings.Clone(plaintext.OneLine(strings.Join(words, " "), limit))
}
