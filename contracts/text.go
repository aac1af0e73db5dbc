package contracts

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// ReadText turns a text file of at most limit bytes, as people really save one,
// into UTF-8 with LF line endings and no byte-order mark. It refuses what is not
// text. what names the input in errors, as in "the task".
func ReadText(r io.Reader, limit int64, what string) (string, error) {
	b, err := io.ReadAll(io.LimitReader(r, max(limit, limit+1)))
	if err != nil {
		return "", Refusef("cannot read %s: %v", what, err)
	}
	if int64(len(b)) > limit {
		return "", Refusef("%s is larger than the limit of %s; shorten it", what, sizeInWords(limit))
	}
	s, problem := decode(b)
	if problem != "" {
		return "", Refusef("%s %s; save it as UTF-8 text", what, problem)
	}
	return s, nil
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

func decode(b []byte) (s, problem string) {
	var ok bool
	switch order := utf16Order(b); {
	case order != nil:
		if s, ok = fromUTF16(b, order); !ok {
			return "", "looks like UTF-16 but is damaged or cut short"
		}
	case utf8.Valid(b) || bytes.IndexByte(b, 0) >= 0:
		s = string(b)
	default:
		if s, ok = fromWindows1252(b); !ok {
			return "", "is binary, or in an encoding other than UTF-8, UTF-16 and Windows-1252"
		}
	}
	if i := strings.IndexByte(s, 0); i >= 0 {
		return "", fmt.Sprintf("holds a NUL byte on line %d, as binary files do", 1+strings.Count(s[:i], "\n"))
	}
	s = strings.TrimLeft(s, "\ufeff")
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n"), ""
}

// utf16Order returns nil unless b is UTF-16. Without a mark the sign is its
// ASCII characters, whose zero bytes all fall on one side.
func utf16Order(b []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(b, []byte{0xff, 0xfe}):
		return binary.LittleEndian
	case bytes.HasPrefix(b, []byte{0xfe, 0xff}):
		return binary.BigEndian
	case len(b)%2 != 0 || bytes.IndexByte(b, 0) < 0:
		return nil
	}
	var zeros [2]int
	plain := true
	for i, c := range b {
		if c == 0 {
			zeros[i%2]++
		} else if isBinaryControl(rune(c)) {
			plain = false
		}
	}
	order, most, least := binary.ByteOrder(binary.LittleEndian), zeros[1], zeros[0]
	if least > most {
		order, most, least = binary.BigEndian, least, most
	}
	// UTF-8 with a stray NUL must be refused, not read as Chinese.
	mostlyASCII := most*3 > len(b)
	if most < 3*least || !mostlyASCII && (plain && utf8.Valid(b) || most*64 < len(b)) {
		return nil
	}
	if s, ok := fromUTF16(b, order); !ok || strings.ContainsFunc(s, isBinaryControl) {
		return nil
	}
	return order
}

// isBinaryControl is true of the control characters that text does not hold.
func isBinaryControl(r rune) bool { return r < ' ' && (r < '\t' || r > '\r') && r != 0x1b }

func fromUTF16(b []byte, order binary.ByteOrder) (string, bool) {
	var out strings.Builder
	out.Grow(len(b) / 2)
	for ; len(b) >= 2; b = b[2:] {
		r := rune(order.Uint16(b))
		if utf16.IsSurrogate(r) {
			if b = b[2:]; len(b) < 2 {
				return "", false
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(b))); r == utf8.RuneError {
				return "", false
			}
		}
		out.WriteRune(r)
	}
	return out.String(), len(b) == 0
}

// fromWindows1252 accepts only what looks like Western text: accents are a
// minority and seldom adjacent. Other code pages and damaged UTF-8 would decode
// too, but into nonsense.
func fromWindows1252(b []byte) (string, bool) {
	table := []rune("€\x00‚ƒ„…†‡ˆ‰Š‹Œ\x00Ž\x00\x00‘’“”•–—˜™š›œ\x00žŸ")
	var out strings.Builder
	high, adjacent, asUTF8, run := 0, 0, 0, 0
	for i, c := range b {
		r := rune(c)
		if c >= 0x80 && c < 0xa0 {
			r = table[c-0x80]
		}
		if c < 0x80 {
			run = 0
		} else {
			high++
			if run++; run > 2 {
				adjacent++
			}
			if _, size := utf8.DecodeRune(b[i:]); size > 1 {
				asUTF8 += size
			}
		}
		if isBinaryControl(r) {
			return "", false
		}
		out.WriteRune(r)
	}
	return out.String(), high*2 <= len(b)+1 && adjacent*8 <= high && asUTF8*3 < high
}
