package watch

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"delegate/adapters"
	"delegate/journal"
	"delegate/test/rig"
)

// The recordings are of the real CLIs: one that writes a file, and one that is turned away.
func TestEveryCLIsTranscriptReadsAlike(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, h := range adapters.All() {
		if !h.HasEvents {
			continue
		}
		for name, want := range map[string]string{"write": `(?ms)^(edit|tool) +\S.*^  ok.*^agent +\S`, "unauthorized": `(?m)^error +\S`} {
			stream, err := os.ReadFile(filepath.Join("../../adapters/testdata", h.Name, name+".jsonl"))
			if err != nil {
				t.Fatal(err)
			}
			id := h.Name + "-20200101000000-abcdef"
			r.Write(filepath.Join(r.Runs, id, journal.StdoutLog), string(stream))
			if out := r.Want(0, "logs", id); !regexp.MustCompile(want).MatchString(out.Stdout) {
				t.Errorf("%s, %s: no %#q in\n%s", h.Name, name, want, out.Stdout)
			}
		}
	}
}
