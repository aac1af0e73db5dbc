package adapters

import (
	"maps"
	"strconv"
	"testing"
)

func FuzzLogFields(f *testing.F) {
	f.Add(`a" level=ERROR \`)
	f.Fuzz(func(t *testing.T, text string) {
		logFields(text)
		got := logFields("level=INFO message=" + strconv.Quote(text) + " small=true")
		if !maps.Equal(got, map[string]string{"level": "INFO", "message": text, "small": "true"}) {
			t.Fatalf("it reads as %q", got)
		}
	})
}
