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

// Has fails the test unless the text holds every part.
func (r *Rig) Has(text string, parts ...string) {
	r.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.T.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}
