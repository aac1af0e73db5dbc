package git

import (
	"encoding/json"
	"strings"
	"testing"

	"delegate/journal/plaintext"
)

func FuzzNames(f *testing.F) {
	f.Add("a/\"b\"\n\xff")
	f.Add(`"a"`)
	f.Fuzz(func(t *testing.T, text string) {
		name := Name(text)
		var stored, quoted Name
		encoded, _ := json.Marshal(name)
		if err := json.Unmarshal(encoded, &stored); err != nil || stored != name {
			t.Errorf("%s reads as %q, %v", encoded, stored, err)
		}
		if err := quoted.UnmarshalText([]byte(QuoteC(text))); err != nil || quoted != name {
			t.Errorf("%s reads as %q, %v", QuoteC(text), quoted, err)
		}
		// A result shows a name that only looks quoted as it is.
		if got := ParseNames(Report([]Name{name}))[0]; got != name && !strings.HasPrefix(text, `"`) {
			t.Errorf("its report reads as %q", got)
		}
		if shown := Quoted(name); plaintext.Printable(shown) != shown || strings.Contains(shown, "\n") {
			t.Errorf("a terminal would obey %q", shown)
		}
	})
}
