package review

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"delegate/status/gitstate/change"
)

func TestADiffThatIsCutNamesEveryFile(t *testing.T) {
	long := bytes.Repeat([]byte(strings.Repeat("x", 1<<16)+"\n"), maxDiff>>16)
	set := change.Set{Changes: []change.File{
		{Path: "a", After: change.Content(change.Regular, long)}, {Path: "b", After: change.Content(change.Regular, []byte("1\n"))},
	}}
	files, err := Diff(t.Context(), set, nil)
	if err != nil || len(files) != 2 {
		t.Fatalf("got %d files, %v", len(files), err)
	}
	if last := files[1]; last.Path != "b" || !slices.Equal(last.Notes, []string{"not shown: it is past the cut"}) {
		t.Errorf("got %+v", last)
	}
}
