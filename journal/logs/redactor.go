package logs

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"slices"
	"strings"
)

// Mask stands in for a secret.
const Mask = "[REDACTED]"

// maxSpans bounds the memory that one line can take. A line with more secrets
// than this is masked from there to its end.
const maxSpans = 1 << 16

// Redactor masks secrets. It is immutable, and so safe for concurrent use.
//
// Every rule starts with a literal. A table keyed by a hash of three bytes says
// where one may start, so ordinary text costs one look-up a byte.
type Redactor struct {
	table   [1 << tableBits]uint8
	buckets [256][]rule
}

const tableBits = 14

// slot hashes the low three bytes of v, ignoring letter case.
func slot(v uint32) uint32 { return (v | 0x202020) * (0x9e3779 << 8) >> (32 - tableBits) }

type rule struct {
	kind  ruleKind
	text  string
	shape *shape
}

type ruleKind int

const (
	exactRule ruleKind = iota
	shapeRule
	webTokenRule
	// The rest would damage code, so they apply to logs only.
	urlRule
	bearerRule
	pairRule
)

// OwnRedactor masks the secrets of this process's environment.
func OwnRedactor() *Redactor { return NewRedactor(Secrets(os.Environ())) }

// NewRedactor returns a Redactor for the known shapes and these exact values.
// It ignores values under six bytes.
func NewRedactor(secrets []string) *Redactor {
	r := new(Redactor)
	for _, s := range spellings(secrets) {
		r.add(rule{kind: exactRule, text: s.text})
	}
	for i := range shapes {
		r.add(rule{shapeRule, shapes[i].prefix, &shapes[i]})
	}
	r.add(rule{kind: webTokenRule, text: "eyJ"})
	r.add(rule{kind: urlRule, text: "://"})
	r.add(rule{kind: bearerRule, text: "bearer "})
	for _, hint := range nameHints {
		r.add(rule{kind: pairRule, text: hint})
	}
	return r
}

func (r *Redactor) add(x rule) {
	s := slot(uint32(x.text[0]) | uint32(x.text[1])<<8 | uint32(x.text[2])<<16)
	bucket := uint8(s%255) + 1
	r.table[s] = bucket
	r.buckets[bucket] = append(r.buckets[bucket], x)
}

// Answer masks token shapes, private keys and exact values, and nothing else,
// so that code stays intact.
func (r *Redactor) Answer(s string) string { return (&masker{r: r, answer: true}).text(s) }

// Log masks everything that a log masks.
func (r *Redactor) Log(s string) string { return (&masker{r: r}).text(s) }

// next returns the first position from i on at which a rule may start, and its
// bucket, or bucket 0. No match is shorter than four bytes.
func (r *Redactor) next(b []byte, i int) (int, uint8) {
	t := &r.table
	for ; i+12 <= len(b); i += 8 {
		w := (*[12]byte)(b[i:])
		if t[slot(binary.LittleEndian.Uint32(w[0:]))]|t[slot(binary.LittleEndian.Uint32(w[1:]))]|
			t[slot(binary.LittleEndian.Uint32(w[2:]))]|t[slot(binary.LittleEndian.Uint32(w[3:]))]|
			t[slot(binary.LittleEndian.Uint32(w[4:]))]|t[slot(binary.LittleEndian.Uint32(w[5:]))]|
			t[slot(binary.LittleEndian.Uint32(w[6:]))]|t[slot(binary.LittleEndian.Uint32(w[7:]))] != 0 {
			break
		}
	}
	for ; i+4 <= len(b); i++ {
		if bucket := t[slot(binary.LittleEndian.Uint32(b[i:]))]; bucket != 0 {
			return i, bucket
		}
	}
	return len(b), 0
}

type span struct{ start, end int }

// masker applies a Redactor to one stream, a line at a time.
type masker struct {
	r      *Redactor
	answer bool
	key    keyState

	// known is spans of the next line that are secret whatever the rules say.
	known []span

	// The rest describes the current line.
	spans []span
	// covered is the end of the furthest span.
	covered int
	// These are the ends of text that a rule has already turned down, which keeps a scan linear.
	plainUntil, noWebTokenUntil, noPairUntil int
}

func (m *masker) text(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	for line := range bytes.Lines([]byte(s)) {
		m.find(line)
		m.render(line, func(part []byte) { out.Write(part) })
	}
	return out.String()
}

// find sets m.spans to the secrets in line, sorted and disjoint.
func (m *masker) find(line []byte) {
	m.spans = m.spans[:0]
	m.covered, m.plainUntil, m.noWebTokenUntil, m.noPairUntil = 0, 0, 0, 0
	for i := 0; ; i++ {
		var bucket uint8
		i, bucket = m.r.next(line, i)
		if bucket == 0 {
			break
		}
		rules := m.r.buckets[bucket]
		for n := range rules {
			m.try(&rules[n], line, i)
		}
		if len(m.spans) >= maxSpans {
			m.add(span{i, len(bytes.TrimRight(line, "\r\n"))})
			break
		}
	}
	m.key.scan(line, m.add)
	for _, s := range m.known {
		m.add(s)
	}
	m.known = nil
	if len(m.spans) < 2 {
		return
	}
	slices.SortFunc(m.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	all := m.spans
	m.spans = m.spans[:0]
	for _, s := range all {
		m.add(s)
	}
}

func (m *masker) try(x *rule, b []byte, i int) {
	switch {
	case b[i]|0x20 != x.text[0]|0x20:
	case x.kind == exactRule:
		if hasPrefix(b[i:], x.text) {
			m.add(span{i, i + len(x.text)})
		}
	case i+len(x.text) < m.covered-maxName, m.answer && x.kind >= urlRule:
		// Near its end a span may hold the start of another secret, but not further in.
	case x.kind == pairRule:
		if i >= m.noPairUntil && hasPrefixFold(b[i:], x.text) {
			m.pair(b, i)
		}
	case x.kind == bearerRule:
		if hasPrefixFold(b[i:], x.text) {
			m.bearer(b, i+len(x.text))
		}
	case !hasPrefix(b[i:], x.text):
	case x.kind == shapeRule:
		m.token(b, i, x.shape)
	case x.kind == webTokenRule:
		m.webToken(b, i)
	case x.kind == urlRule:
		m.add(urlPassword(b, i+len(x.text)))
	}
}

func (m *masker) add(s span) {
	if s.end <= s.start {
		return
	}
	m.covered = max(m.covered, s.end)
	if n := len(m.spans) - 1; n >= 0 && s.start >= m.spans[n].start && s.start <= m.spans[n].end {
		m.spans[n].end = max(m.spans[n].end, s.end)
		return
	}
	m.spans = append(m.spans, s)
}
