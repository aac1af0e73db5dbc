package logs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"delegate/journal/plaintext"
)

// testPieces reads {"a":"…"} as a piece of speaker a's, and {"a":0} as its end.
func testPieces(line []byte) Piece {
	switch {
	case len(line) < 8 || !bytes.HasPrefix(line, []byte(`{"`)) || string(line[3:5]) != `":`:
		return Piece{}
	case line[5] != '"':
		return Piece{Speaker: string(line[2]), Ends: true}
	}
	return Piece{Speaker: string(line[2]), Start: 6, End: bytes.LastIndexByte(line, '"')}
}

// inPieces has two speakers stream texts with secrets, by turns and among other lines.
func inPieces(rng *rand.Rand) string {
	var out strings.Builder
	texts := map[string][]rune{}
	for range rng.IntN(4000) {
		speaker := string("ab"[rng.IntN(2)])
		if len(texts[speaker]) == 0 {
			if rng.IntN(8) == 0 {
				fmt.Fprintf(&out, "{%q:0}\n", speaker)
			}
			secret := []string{github, plain, aws, awkward, "\n" + key, "TOKEN=s3cr3t"}[rng.IntN(6)]
			texts[speaker] = []rune(strings.Repeat("word ", 1+rng.IntN(200)) + secret + " end ")
		}
		n := min(1+rng.IntN(12), len(texts[speaker]))
		fmt.Fprintf(&out, "{%q:%s}\n%s", speaker, plaintext.JSONString(string(texts[speaker][:n])), strings.Repeat("[0]\n", rng.IntN(2)))
		texts[speaker] = texts[speaker][n:]
	}
	for _, speaker := range []string{"a", "b"} {
		fmt.Fprintf(&out, "{%q:%s}\n", speaker, plaintext.JSONString(string(texts[speaker])))
	}
	return out.String()
}

func TestNoPartOfASecretInPiecesIsLogged(t *testing.T) {
	z := &sizes{line: 2000, piece: 700, overlap: 600, held: 24000}
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		in := inPieces(rng)
		l := Limits{rng.Int64N(int64(len(in))), rng.Int64N(3000)}
		if seed%2 == 0 {
			l.Max = noCap
		}
		want := pass(t, in, l, z, by(len(in)), nil)
		chunk := func() int { return 1 + rng.IntN(1<<rng.IntN(15)) }
		if got := pass(t, in, l, z, chunk, func() bool { return rng.IntN(30) == 0 }); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d, resumed:\n got %+v\nwant %+v", seed, got, want)
		}
		said := map[byte]string{}
		for line := range bytes.Lines([]byte(want.log)) {
			if !json.Valid(line) {
				t.Fatalf("seed %d: %s is no longer JSON", seed, line)
			}
			if p := testPieces(line); p.End > p.Start {
				said[line[2]] += string(line[p.Start:p.End])
			}
		}
		both := said['a'] + said['b']
		for _, secret := range []string{github, plain, aws, keyRow, "s3cr3t"} {
			if strings.Contains(both, secret[:6]) || strings.Contains(both, secret[len(secret)-6:]) {
				t.Fatalf("seed %d: part of %s is in the log:\n%s", seed, secret, both)
			}
		}
		if l.Max == noCap && len(in) > 1000 && !strings.Contains(both, "word word") {
			t.Fatalf("seed %d: the plain text is gone:\n%s", seed, both)
		}
	}
}
