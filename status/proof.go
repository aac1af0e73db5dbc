package status

import (
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

func addProof(r *contracts.Result, f *Facts) {
	description := contracts.Value(f.Description)
	r.Changes = description.Files
	if f.Proof == nil {
		return
	}
	r.Proof = new(*f.Proof)
	r.Proof.TestChanges = contracts.TestChanges{
		ChangedTests: list(description.ChangedTests), DeletedTests: list(description.DeletedTests), Uncovered: list(description.Uncovered),
	}
	if r.Proof.NotRun != nil {
		r.Warnings = append(slices.Clone(r.Warnings), "the proof could not run: "+*r.Proof.NotRun)
	}
	if len(description.Uncovered) > 0 {
		r.Warnings = append(slices.Clone(r.Warnings), "the tests inside "+plaintext.Some(description.Uncovered)+
			" are not covered by the proof, since they share a file with the code; read any change to them")
	}
}

// AllowingTestChanges returns r as --allow-test-changes would have made it.
func AllowingTestChanges(r contracts.Result) *contracts.Result {
	if r.Provenance.Primary == contracts.ByOriginalTests {
		r.Status = contracts.Successful
	}
	return &r
}

// testsClause goes after "the checks passed". It is empty unless tests were changed or deleted.
func testsClause(proof *contracts.Proof) string {
	if proof == nil || !proof.Weakens() {
		return ""
	}
	var what []string
	for _, part := range []struct {
		how   string
		paths []string
	}{{"changed", proof.ChangedTests}, {"deleted", proof.DeletedTests}} {
		switch len(part.paths) {
		case 0:
		case 1:
			what = append(what, fmt.Sprintf("%s tests (%s)", part.how, plaintext.OneLine(part.paths[0], 80)))
		default:
			what = append(what, fmt.Sprintf("%s tests (%d files)", part.how, len(part.paths)))
		}
	}
	clause := " with " + strings.Join(what, " and ")
	switch {
	case proof.NotRun != nil:
		clause += "; the original tests could not be run"
	case contracts.Value(proof.OriginalTests) == contracts.TreePassed:
		clause += "; the original tests pass"
	case contracts.Value(proof.OriginalTests) == contracts.TreeFailed:
		clause += "; the original tests fail"
	}
	return clause
}
