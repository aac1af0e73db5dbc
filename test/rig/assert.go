package rig

import (
	"fmt"
	"strings"
)

// Same fails the test unless both print alike.
func (r *Rig) Same(what string, got, want any) {
	r.T.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.T.Fatalf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Has fails the test unless the text holds every part, and none of those that begin with "!".
func (r *Rig) Has(text string, parts ...string) {
	r.T.Helper()
	for _, part := range parts {
		if part, not := strings.CutPrefix(part, "!"); strings.Contains(text, part) == not {
			r.T.Fatalf("%q is there: %t, in:\n%s", part, not, text)
		}
	}
}
