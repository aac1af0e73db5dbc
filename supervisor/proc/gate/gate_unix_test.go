//go:build unix

package gate

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// A gate whose supervisor dies while it writes must never run part of a command.
func FuzzOrder(f *testing.F) {
	f.Add("/work", "rm -r build/old", "A=1 B=\xff", "")
	f.Add("", "0 0 0", "1", "/tmp 2")
	f.Fuzz(func(t *testing.T, dir, argv, env, writable string) {
		sent := Order{Dir: dir, Path: dir + "/cli", Argv: strings.Split(argv, " "), Env: strings.Fields(env), Writable: strings.Fields(writable)}
		data := sent.Encode()
		if strings.Contains(dir+argv+env+writable, "\x00") {
			return
		}
		if got, err := Decode(data); err != nil || !slices.Equal(got.Argv, sent.Argv) || !bytes.Equal(got.Encode(), data) {
			t.Fatalf("%q came as %q: %v", sent, got, err)
		}
		for cut := range min(len(data), 500) {
			if got, err := Decode(data[:cut]); err == nil {
				t.Fatalf("the first %d bytes of %q passed as %q", cut, data, got)
			}
		}
	})
}
