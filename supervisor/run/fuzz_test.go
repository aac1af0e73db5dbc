package run

import (
	"bytes"
	"testing"
)

// FuzzIndexEntry goes beneath the checksum, which would turn every change away.
func FuzzIndexEntry(f *testing.F) {
	var seed codec
	seed.entry(&Entry{Closed: []Closed{{ID: "a", Landed: true}}})
	f.Add(seed.out)
	f.Fuzz(func(t *testing.T, data []byte) {
		rewrite := func(data []byte) (_ []byte, whole bool) {
			reader, writer, e := codec{reading: true, in: string(data)}, codec{}, new(Entry)
			reader.entry(e)
			writer.entry(e)
			return writer.out, !reader.broken
		}
		once, whole := rewrite(data)
		if !whole {
			return
		}
		if twice, whole := rewrite(once); !whole || !bytes.Equal(once, twice) {
			t.Fatalf("%q became %q", once, twice)
		}
		if _, whole := rewrite(once[:len(once)-1]); whole {
			t.Fatalf("a part of %q passes for the whole", once)
		}
	})
}
