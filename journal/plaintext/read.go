// Package plaintext reads the text that people write, and makes any text safe to show.
package plaintext

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"delegate/contracts"
)

// ReadText reads a text file of at most limit bytes, in UTF-8 or in UTF-16 with a
// byte-order mark, and gives it LF line endings. It refuses any other encoding,
// since a wrong guess garbles a task. what names the input, as in "the task".
func ReadText(r io.Reader, limit int64, what string) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, max(limit, limit+1)))
	if err != nil {
		return "", contracts.Refusef("cannot read %s: %v", what, err)
	}
	if int64(len(raw)) > limit {
		return "", contracts.Refusef("%s is larger than the limit of %s; shorten it", what, sizeInWords(limit))
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", contracts.Refusef("%s cannot be decoded: %v; save it as UTF-8 text", what, err)
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(decoded), "\r\n", "\n"), "\r", "\n")
	line := func(i int) int { return 1 + strings.Count(text[:i], "\n") }
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", contracts.Refusef("%s holds a NUL byte on line %d, so it is binary or in another encoding; save it as UTF-8 text",
			what, line(i))
	}
	// The decoder marks damaged UTF-16 with the same rune.
	if i := strings.IndexRune(text, utf8.RuneError); i >= 0 && !utf8.Valid(raw) {
		return "", contracts.Refusef("%s is damaged or in another encoding, on line %d; save it as UTF-8 text", what, line(i))
	}
	return strings.TrimLeft(text, "\ufeff"), nil
}

func sizeInWords(n int64) string {
	switch {
	case n > 0 && n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n > 0 && n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}
