package journal

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestBackwardIsReplayReversed(t *testing.T) {
	type entry struct{ Text string }
	random, path := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "journal")
	for range 100 {
		var text strings.Builder
		for range random.IntN(8) {
			// With its braces and a newline, one length fills a block exactly.
			line := `{"Text":"` + strings.Repeat("x", []int{0, 9000, 32<<10 - 12, 32<<10 - 11, 70000}[random.IntN(5)]) + `"}`
			text.WriteString([]string{line + "\n", line + "\n", line + "\n\n", line[:len(line)-1] + "\n", line}[random.IntN(5)])
		}
		if err := os.WriteFile(path, []byte(text.String()), FileMode); err != nil {
			t.Fatal(err)
		}
		want, _ := Replay[entry](path)
		slices.Reverse(want)
		var got []entry
		err := Backward(path, "", func(e entry) bool {
			got = append(got, e)
			return true
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%d entries, want %d: %v", len(got), len(want), err)
		}
	}
}
