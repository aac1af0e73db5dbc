package land

import (
	"strings"
	"testing"

	"delegate/journal/plaintext"
)

func FuzzTidy(f *testing.F) {
	f.Add("Mend it\r\nwhy \x1b[1m\n\n\nGenerated with Claude\n")
	f.Fuzz(func(t *testing.T, text string) {
		message := tidy(text)
		_, body, _ := strings.Cut(message, "\n")
		if body != "" && body[0] != '\n' || plaintext.Printable(message) != message || strings.Contains(message, "\n\n\n") {
			t.Fatalf("the message is %q", message)
		}
	})
}
