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

// withEndsOf ends each line as it ended in old, for a file may mix them. A new line ends as the one before it.
func withEndsOf(old, text string) string {
	ends, end := map[string][]string{}, "\n"
	for at := strings.IndexAny(old, "\r\n"); at >= 0; at = strings.IndexAny(old, "\r\n") {
		next := at + 1
		if strings.HasPrefix(old[at:], "\r\n") {
			next++
		}
		if len(ends) == 0 {
			end = old[at:next]
		}
		ends[old[:at]] = append(ends[old[:at]], old[at:next])
		old = old[next:]
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		line, ended := strings.CutSuffix(line, "\n")
		if known := ends[line]; len(known) > 0 {
			end, ends[line] = known[0], known[1:]
		}
		out.WriteString(line)
		if ended {
			out.WriteString(end)
		}
	}
	return out.String()
}
