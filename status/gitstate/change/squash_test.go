package change

import (
	"strconv"
	"testing"
)

func TestSquashJoinsOnlyWhatNeedsNoMerge(t *testing.T) {
	edit := func(from, to int) Set {
		version := func(n int) Version { return Content(Regular, []byte(strconv.Itoa(n))) }
		return Set{Changes: []File{{Path: "file", Before: version(from), After: version(to)}}}
	}
	var chain []Set
	for i := range 60 {
		chain = append(chain, edit(i, i+1))
	}
	byChecks := edit(71, 72)
	byChecks.Changes[0].Derived = true
	squashed, err := Squash(t.Context(), append(chain, edit(70, 71), byChecks))
	if err != nil || len(squashed) != 3 || squashed[0].Digest() != edit(0, 60).Digest() || squashed[1].Digest() != edit(70, 71).Digest() {
		t.Fatalf("%d sets are left, not the chain and the two that do not follow from it (%v)", len(squashed), err)
	}
}
