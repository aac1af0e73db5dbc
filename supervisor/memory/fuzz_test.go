package memory

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"delegate/contracts/memo"
	"delegate/journal/plaintext"
)

func FuzzStoredLines(f *testing.F) {
	line := `{"format":"` + memo.Format + `","id":"codex-20260101000000-abcdef.1","t":"2026-01-01T00:00:00.000Z",`
	f.Add(line+`"text":"a\n<b> @c\u001b[1m"}`+"\n", line+`"task":"t","paths":["a"],"lessons":["\u009b2J"],"follows":"x"}`+"\n{")
	f.Fuzz(func(t *testing.T, notes, entries string) {
		m := Memory(t.TempDir())
		for file, text := range map[string]string{notesFile: notes, entriesFile: entries} {
			if err := os.WriteFile(m.path(file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		sent, _ := m.Sent()
		if len(sent.Text) > maxBytes || strings.ContainsAny(sent.Text, "<@") || plaintext.Printable(sent.Text) != sent.Text {
			t.Fatalf("an agent is sent %q", sent.Text)
		}
		for line := range strings.Lines(sent.Text) {
			if line[0] != '{' || !json.Valid([]byte(line)) {
				t.Fatalf("%q is no JSON object", line)
			}
		}
	})
}
