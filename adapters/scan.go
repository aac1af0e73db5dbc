package adapters

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A value is raw JSON, read in place. Streams run to gigabytes and most of each
// line is of no interest, so nothing here allocates, validates or reads past
// what was asked for. A missing or mistyped value reads as zero, and one that
// was cut short reads as far as it goes.
type value []byte

// A cursor reads nested values in one pass.
type cursor struct {
	b []byte
	i int
	// cut is set once a value has run off the end.
	cut bool
}

// peek moves to the next byte that is not white space and returns it, or 0.
func (c *cursor) peek() byte {
	for ; c.i < len(c.b); c.i++ {
		if ch := c.b[c.i]; ch > ' ' {
			return ch
		}
	}
	c.cut = true
	return 0
}

// stringEnd returns the index after the quote that closes the string whose
// text starts at i, or -1.
func stringEnd(b []byte, i int) int {
	for {
		n := bytes.IndexByte(b[i:], '"')
		if n < 0 {
			return -1
		}
		i += n + 1
		// The opening quote stops this walk back.
		j := i - 2
		for b[j] == '\\' {
			j--
		}
		if (i-j)%2 == 0 {
			return i
		}
	}
}

// take consumes the value at the cursor.
func (c *cursor) take() value {
	first := c.peek()
	b, start := c.b, c.i
	i := start
	if first != '"' && first != '{' && first != '[' {
		for i < len(b) && b[i] > ' ' && b[i] != ',' && b[i] != '}' && b[i] != ']' {
			i++
		}
		c.i = i
		return b[start:i]
	}
	for depth := 0; i >= 0 && i < len(b); {
		i++
		switch b[i-1] {
		case '"':
			i = stringEnd(b, i)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 && i >= 0 {
			c.i = i
			return b[start:i]
		}
	}
	c.i, c.cut = len(b), true
	return b[start:]
}

// members yields each key of the object at the cursor, with the cursor on its
// value. A value that the loop's body leaves alone is skipped.
func (c *cursor) members(yield func(key []byte) bool) {
	if c.peek() != '{' {
		c.take()
		return
	}
	for c.i++; c.peek() == '"'; {
		end := stringEnd(c.b, c.i+1)
		if end < 0 {
			break
		}
		key := c.b[c.i+1 : end-1]
		if c.i = end; c.peek() != ':' {
			break
		}
		c.i++
		at := c.i
		if !yield(key) {
			return
		}
		if c.i == at {
			c.take()
		}
		if c.peek() == ',' {
			c.i++
		}
	}
	c.leave('}')
}

// elements is members for an array.
func (c *cursor) elements(yield func() bool) {
	if c.peek() != '[' {
		c.take()
		return
	}
	for c.i++; c.peek() != ']' && !c.cut; c.i++ {
		at := c.i
		if !yield() {
			return
		}
		if c.i == at {
			c.take()
		}
		if c.peek() != ',' {
			break
		}
	}
	c.leave(']')
}

func (c *cursor) leave(closer byte) {
	if c.peek() == closer {
		c.i++
		return
	}
	c.i, c.cut = len(c.b), true
}

// get follows a path of object keys.
func (v value) get(path ...string) value {
	c := cursor{b: v}
	for _, want := range path {
		found := false
		for key := range c.members {
			if found = string(key) == want; found {
				break
			}
		}
		if !found {
			return nil
		}
	}
	return c.take()
}

// items yields the elements of an array.
func (v value) items(yield func(value) bool) {
	c := cursor{b: v}
	for range c.elements {
		if !yield(c.take()) {
			return
		}
	}
}

// fields yields the members of an object.
func (v value) fields(yield func([]byte, value) bool) {
	c := cursor{b: v}
	for key := range c.members {
		if !yield(key, c.take()) {
			return
		}
	}
}

func (v value) isString() bool { return len(v) >= 2 && v[0] == '"' && v[len(v)-1] == '"' }
func (v value) isObject() bool { return len(v) > 0 && v[0] == '{' }
func (v value) isTrue() bool   { return string(v) == "true" }
func (v value) isNumber() bool { return len(v) > 0 && (v[0] == '-' || v[0] >= '0' && v[0] <= '9') }

// word returns a string's bytes with escapes left in: enough for names and ids.
func (v value) word() []byte {
	if !v.isString() {
		return nil
	}
	return v[1 : len(v)-1]
}

func (v value) is(word string) bool { return string(v.word()) == word }

// maxCount keeps sums of counts far from overflow.
const maxCount = 1 << 40

// count reads a number that cannot be negative.
func (v value) count() (n int64) {
	for _, ch := range v {
		if ch < '0' || ch > '9' || n > maxCount {
			return int64(v.amount())
		}
		n = n*10 + int64(ch-'0')
	}
	return n
}

// amount is count for fractions.
func (v value) amount() float64 {
	if !v.isNumber() {
		return 0
	}
	f, err := strconv.ParseFloat(string(v), 64)
	if err != nil || !(f >= 0 && f <= maxCount) {
		return 0
	}
	return f
}

func (v value) text() string { return string(v.appendText(nil)) }

// appendText appends a string's decoded text to dst.
func (v value) appendText(dst []byte) []byte {
	if len(v) == 0 || v[0] != '"' {
		return dst
	}
	s := []byte(v[1:])
	if v.isString() {
		s = v.word()
	}
	for {
		n := bytes.IndexByte(s, '\\')
		if n < 0 {
			return append(dst, s...)
		}
		dst, s = append(dst, s[:n]...), s[n:]
		if len(s) < 2 {
			return dst
		}
		ch, size := s[1], 2
		switch ch {
		case 'n':
			dst = append(dst, '\n')
		case 't':
			dst = append(dst, '\t')
		case 'r':
			dst = append(dst, '\r')
		case 'b':
			dst = append(dst, '\b')
		case 'f':
			dst = append(dst, '\f')
		case 'u':
			r := escapedRune(s)
			size = min(6, len(s))
			if pair := utf16.DecodeRune(r, escapedRune(s[size:])); pair != utf8.RuneError {
				r, size = pair, 12
			}
			dst = utf8.AppendRune(dst, r)
		default:
			dst = append(dst, ch)
		}
		s = s[size:]
	}
}

// escapedRune reads the \uXXXX that s starts with.
func escapedRune(s []byte) rune {
	if len(s) >= 6 && s[0] == '\\' && s[1] == 'u' {
		if n, err := strconv.ParseUint(string(s[2:6]), 16, 16); err == nil {
			return rune(n)
		}
	}
	return utf8.RuneError
}

// record finds the JSON object that a line holds, past a BOM, colour codes and
// white space, and returns it with its type. Both are nil for any other line.
func record(line []byte) (event value, kind []byte) {
	if len(line) < 2 || line[0] != '{' || line[len(line)-1] != '}' {
		line = bytes.TrimSpace(stripEscapes(bytes.TrimPrefix(line, []byte("\ufeff"))))
		if len(line) < 2 || line[0] != '{' || line[len(line)-1] != '}' {
			return nil, nil
		}
	}
	const lead = `{"type":"`
	if len(line) > len(lead) && string(line[:len(lead)]) == lead {
		if n := bytes.IndexByte(line[len(lead):], '"'); n >= 0 {
			return line, line[len(lead) : len(lead)+n]
		}
	}
	return line, value(line).get("type").word()
}

// stripEscapes removes terminal escape sequences. It copies only if there is one.
func stripEscapes(b []byte) []byte {
	var out []byte
	for {
		before, rest, found := bytes.Cut(b, []byte{0x1b})
		if !found && out == nil {
			return b
		}
		out = append(out, before...)
		if !found {
			return out
		}
		n := 0
		switch {
		case bytes.HasPrefix(rest, []byte("[")):
			for n = 1; n < len(rest) && rest[n] >= ' ' && rest[n] < '@'; {
				n++
			}
		case bytes.HasPrefix(rest, []byte("]")):
			// It ends with BEL, or with an escape that the next round removes.
			if n = bytes.IndexAny(rest, "\a\x1b"); n < 0 {
				n = len(rest)
			} else if rest[n] == 0x1b {
				n--
			}
		default:
			for n < len(rest) && rest[n] >= ' ' && rest[n] < '0' {
				n++
			}
		}
		b = rest[min(n+1, len(rest)):]
	}
}
