package status

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// ScoreDue reports whether the run has a score command, and has passed all that comes before it.
func (f *Facts) ScoreDue() bool { return f.Meta.Scores() && f.Passed() && f.soundSoFar() }

func addScore(r *contracts.Result, f *Facts) {
	if f.Scored == nil && !f.ScoreDue() {
		return
	}
	var why string
	if r.Score, why = score(f.Scored); r.Score == nil {
		r.Warnings = append(slices.Clone(r.Warnings), "it has no score, for the score command "+why)
	}
}

// score reads the number, or says why there is none.
func score(e *contracts.Entry) (_ *float64, why string) {
	if e == nil || e.Check == nil {
		return nil, "did not finish"
	}
	if e.Check.Failure != nil {
		return nil, plaintext.OneLine(*e.Check.Failure, 300)
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(e.Detail, "%")), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return nil, fmt.Sprintf("printed %.80q last; its last line must be a number alone, such as 87.5 or 87.5%%", e.Detail)
	}
	return &n, ""
}
