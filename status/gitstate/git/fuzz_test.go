package git

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"delegate/journal/plaintext"
)

func FuzzNames(f *testing.F) {
	f.Add("a/\"b\"\n\xff")
	f.Add(`"a"`)
	f.Add("\u009d\u202e")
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

func FuzzBatchBody(f *testing.F) {
	f.Add("a\n", "\nSEP", uint8(0))
	f.Fuzz(func(t *testing.T, first, last string, buffer uint8) {
		const separator, missing = "SEPARATOR", "next missing\n"
		if both := first + "\n" + last + "\n"; strings.Contains(both, separator) || strings.Contains(both, missing) {
			t.Skip("the real ones are random")
		}
		for _, between := range []string{separator + " 1\n", missing} {
			in := bufio.NewReaderSize(iotest.HalfReader(strings.NewReader(first+"\n"+between+last+"\n")), 32+int(buffer))
			one, err := io.ReadAll(iotest.HalfReader(NewBatchBody(in, separator, "next")))
			line, _ := in.ReadString('\n')
			two, lastErr := io.ReadAll(NewBatchBody(in, separator, ""))
			if string(one) != first || line != between || string(two) != last || err != nil || lastErr != nil {
				t.Fatalf("it reads as %q, %q, %q: %v, %v", one, line, two, err, lastErr)
			}
		}
	})
}

func FuzzSettings(f *testing.F) {
	f.Add(" a\n\"b\" #c\\\r\t")
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, value string) {
		if strings.Contains(value, "\x00") {
			t.Skip()
		}
		if err := os.WriteFile(filepath.Join(root, "file"), []byte("[a]\nb = "+ConfigValue(value)+"\nc\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := In(root).Settings(t.Context(), "--file=file"); !slices.Equal(got, []Setting{{"a.b", value}, {"a.c", "true"}}) {
			t.Fatalf("it reads as %q, %v", got, err)
		}
	})
}

// FuzzContained holds that no name passes which git would keep out of a work tree on some system.
func FuzzContained(f *testing.F) {
	for _, name := range []string{"a/.gitx/b", "a/.G\u200cit/b", `a\git~1 .:b`, "a/../b"} {
		f.Add(name)
	}
	repo := In(f.TempDir()).With("-c", "core.protectHFS=true", "-c", "core.protectNTFS=true")
	if _, err := repo.Git(f.Context(), "init", "--quiet"); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if !Name(name).Safe() {
			t.Skip()
		}
		err := repo.Steps(t.Context(), []string{"read-tree", "--empty"},
			[]string{"update-index", "--add", "--cacheinfo", "100644," + strings.Repeat("a", 40) + "," + name})
		if err != nil {
			t.Fatal(err)
		}
	})
}
