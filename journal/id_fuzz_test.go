package journal

import (
	"regexp"
	"testing"
)

func FuzzID(f *testing.F) {
	f.Add("codex-20260101000000-abcdef")
	shape := regexp.MustCompile(`^[a-z]{1,32}-[0-9]{14}-[0-9a-f]{6}$`)
	f.Fuzz(func(t *testing.T, text string) {
		if id, ok := ParseID(text); ok != shape.MatchString(text) || ok && id.Kind+"-"+id.Stamp+"-"+id.Suffix != text {
			t.Fatalf("it reads as %+v, %v", id, ok)
		}
	})
}
