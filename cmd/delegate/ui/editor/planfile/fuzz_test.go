package planfile

import (
	"bytes"
	"testing"

	"delegate/journal/plaintext"
)

func FuzzForm(f *testing.F) {
	f.Add([]byte("\ufeffa\r\nb\na\rc"))
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00"))
	f.Fuzz(func(t *testing.T, file []byte) {
		text, err := plaintext.ReadText(bytes.NewReader(file), 1<<20, "it")
		// Marks after the first are dropped on purpose.
		doubled := func(mark string) bool { return bytes.HasPrefix(file, []byte(mark+mark)) }
		if err != nil || doubled("\ufeff") || doubled("\xff\xfe") || doubled("\xfe\xff") {
			return
		}
		if saved, err := inFormOf(file, text); err != nil || !bytes.Equal(saved, file) {
			t.Fatalf("saved with no change, it is %q, %v", saved, err)
		}
	})
}
