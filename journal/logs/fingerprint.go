package logs

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Fingerprints recognise secrets in raw output without holding them. Like any
// hash they let a weak password be guessed, so they belong in a private file.
type Fingerprints struct {
	Version int           `json:"v"`
	Salt    string        `json:"salt"`
	Prints  []fingerprint `json:"prints"`
}

// fingerprint describes one spelling of one secret.
type fingerprint struct {
	Length int `json:"length"`
	Depth  int `json:"depth,omitempty"`
	// Hint is a short hash of the first bytes. It says where Sum is worth computing.
	Hint uint16 `json:"hint"`
	Sum  []byte `json:"sum"`
}

// maxPrint is far above what an environment can hold, however it is escaped.
const maxPrint = 4 << 20

// Fingerprint returns the fingerprints of secrets, under a fresh salt.
func Fingerprint(secrets []string) Fingerprints {
	f := Fingerprints{Version: 1, Salt: rand.Text(), Prints: []fingerprint{}}
	factor := f.factor()
	for _, s := range spellings(secrets) {
		if b := []byte(s.text); len(b) <= maxPrint {
			f.Prints = append(f.Prints, fingerprint{len(b), s.depth, hint(b, factor), f.sum(b)})
		}
	}
	return f
}

func (f Fingerprints) sum(b []byte) []byte {
	h := sha256.New()
	h.Write([]byte(f.Salt))
	h.Write(b)
	return h.Sum(nil)[:16]
}

func (f Fingerprints) factor() uint64 { return binary.LittleEndian.Uint64(f.sum(nil)) | 1 }

// hint hashes the first minSecret bytes of b.
func hint(b []byte, factor uint64) uint16 {
	v := uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint16(b[4:]))<<32
	return uint16(v * factor >> 48)
}

// Find returns the secrets that raw holds. A Redactor made from them masks raw
// as the original one did. On an error it returns those found so far.
func (f Fingerprints) Find(raw io.Reader) ([]string, error) {
	if len(f.Prints) == 0 {
		return nil, nil
	}
	if f.Version != 1 {
		return nil, fmt.Errorf("secret fingerprints have version %d, which this build does not know", f.Version)
	}
	s := search{f: f, factor: f.factor(), byHint: map[uint16][]fingerprint{}}
	longest := 0
	for _, p := range f.Prints {
		if p.Length < minSecret || p.Length > maxPrint {
			return nil, errors.New("secret fingerprints are damaged")
		}
		longest = max(longest, p.Length)
		s.wanted[p.Hint] = true
		s.byHint[p.Hint] = append(s.byHint[p.Hint], p)
	}
	buf := make([]byte, 256<<10+longest)
	for held := 0; ; held = copy(buf, buf[len(buf)-longest:]) {
		n, err := io.ReadFull(raw, buf[held:])
		if err == nil {
			s.scan(buf, len(buf)-longest)
			continue
		}
		s.scan(buf[:held+n], held+n-minSecret+1)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = nil
		}
		return s.found, err
	}
}

type search struct {
	f      Fingerprints
	factor uint64
	wanted [1 << 16]bool
	byHint map[uint16][]fingerprint
	found  []string
}

// scan looks for the secrets that start before end.
func (s *search) scan(b []byte, end int) {
	for i := range end {
		if h := hint(b[i:], s.factor); s.wanted[h] {
			s.byHint[h] = slices.DeleteFunc(s.byHint[h], func(p fingerprint) bool { return s.match(b[i:], p) })
			s.wanted[h] = len(s.byHint[h]) > 0
		}
	}
}

func (s *search) match(b []byte, p fingerprint) bool {
	if len(b) < p.Length || !slices.Equal(s.f.sum(b[:p.Length]), p.Sum) {
		return false
	}
	value := string(b[:p.Length])
	for range p.Depth {
		if json.Unmarshal([]byte(`"`+value+`"`), &value) != nil {
			break
		}
	}
	if !slices.Contains(s.found, value) {
		s.found = append(s.found, value)
	}
	return true
}
