package logs

import (
	"bytes"
	"io"
	"strings"

	"delegate/journal/disk"
	"delegate/journal/plaintext"
)

// Tail returns up to n bytes from the end of a file, starting at a line if it can.
func Tail(path string, n int64) string {
	f, err := disk.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	size, _ := f.Seek(0, io.SeekEnd)
	text, _ := io.ReadAll(io.NewSectionReader(f, max(0, size-n-1), n+1))
	return lastLines(text, int(n))
}

func lastLines(text []byte, n int) string {
	if len(text) > n {
		text = text[len(text)-n:]
		if _, rest, _ := bytes.Cut(text, []byte("\n")); len(bytes.TrimSpace(rest)) > 0 {
			text = rest
		}
	}
	return string(bytes.ToValidUTF8(text, nil))
}

// Failure returns up to n bytes from the end of a failed check's log, less the lines in which `go test -v` names what passed.
func Failure(path string, n int) string {
	var kept strings.Builder
	for line := range strings.Lines(Tail(path, 4<<20)) {
		start := strings.TrimSpace(line)
		noise := strings.HasPrefix(start, "=== ") || strings.HasPrefix(start, "--- PASS: ")
		if !noise || strings.HasSuffix(start, "===") {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(plaintext.Printable(lastLines([]byte(kept.String()), n)))
}
