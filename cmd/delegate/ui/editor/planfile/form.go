package planfile

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// inFormOf gives text the encoding, the byte-order mark and the line ends of a file, all of which ReadText hides.
func inFormOf(file []byte, text string) ([]byte, error) {
	form := encoding.Nop
	switch {
	case bytes.HasPrefix(file, []byte("\ufeff")):
		form = unicode.UTF8BOM
	case bytes.HasPrefix(file, []byte("\xff\xfe")):
		form = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(file, []byte("\xfe\xff")):
		form = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	old, err := form.NewDecoder().String(string(file))
	if err != nil {
		return nil, err
	}
	return form.NewEncoder().Bytes([]byte(withEndsOf(old, text)))
}

// withEndsOf ends each line as it ended in old, for a file may mix them. A new line ends as the one in whose place it stands.
func withEndsOf(old, text string) string {
	var ends []string
	places := map[string][]int{}
	for at := strings.IndexAny(old, "\r\n"); at >= 0; at = strings.IndexAny(old, "\r\n") {
		next := at + 1
		if strings.HasPrefix(old[at:], "\r\n") {
			next++
		}
		places[old[:at]] = append(places[old[:at]], len(ends))
		ends = append(ends, old[at:next])
		old = old[next:]
	}
	if len(ends) == 0 {
		return text
	}
	var out strings.Builder
	at := 0
	for line := range strings.Lines(text) {
		line, ended := strings.CutSuffix(line, "\n")
		if known := places[line]; len(known) > 0 {
			at, places[line] = known[0], known[1:]
		}
		out.WriteString(line)
		if ended {
			out.WriteString(ends[min(at, len(ends)-1)])
		}
		at++
	}
	return out.String()
}
