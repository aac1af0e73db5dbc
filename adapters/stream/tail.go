package stream

import (
	"fmt"
	"unicode/utf8"
)

// TailBytes bounds an answer that arrives in pieces. The end is the part kept,
// because the result block is there.
const TailBytes = 4 << 20

// A Tail keeps the last TailBytes written to it.
type Tail struct {
	// Ring grows to TailBytes and then wraps at Total % TailBytes.
	Ring  []byte
	Total int64
}

func (t *Tail) Reset() { t.Ring, t.Total = t.Ring[:0], 0 }

func (t *Tail) Write(b []byte) {
	size := min(len(t.Ring)+len(b), TailBytes)
	if size > cap(t.Ring) {
		// append's small steps would leave five times the ring as garbage.
		t.Ring = append(make([]byte, 0, min(8*size, TailBytes)), t.Ring...)
	}
	t.Ring = t.Ring[:size]
	for len(b) > 0 {
		n := copy(t.Ring[t.Total%TailBytes:], b)
		t.Total += int64(n)
		b = b[n:]
	}
}

func (t *Tail) String() string {
	if t.Total <= TailBytes {
		return string(t.Ring)
	}
	at := t.Total % TailBytes
	s := string(t.Ring[at:]) + string(t.Ring[:at])
	for i := 1; i < utf8.UTFMax && !utf8.RuneStart(s[0]); i++ {
		s = s[1:]
	}
	return s
}

// AnswerCut begins the note on an answer whose start was dropped.
const AnswerCut = "the answer is the last"

// Notes says that the start was dropped, if it was.
func (t *Tail) Notes() []string {
	if t.Total <= TailBytes {
		return nil
	}
	return []string{fmt.Sprintf("%s %d MiB of %d bytes", AnswerCut, TailBytes>>20, t.Total)}
}

// A Reply gathers the pieces of the agent's latest message.
type Reply struct {
	Text Tail
	// Closed means that the next piece starts a new message.
	Closed bool
}

// Add appends a piece, after sep unless it is the first.
func (r *Reply) Add(text, sep string) {
	if text == "" {
		return
	}
	if r.Closed {
		r.Text.Reset()
		r.Closed = false
	}
	if r.Text.Total > 0 {
		r.Text.Write([]byte(sep))
	}
	r.Text.Write([]byte(text))
}
