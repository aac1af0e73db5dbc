package status

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/contracts"
)

func TestASummaryIsBoundedAndShowsWhatWentWrong(t *testing.T) {
	long := strings.Repeat("x", 3000)
	output := json.RawMessage(`{"findings": ["` + strings.Join(slices.Repeat([]string{long}, 10), `", "`) + `"]}`)
	attempt := contracts.Attempt{AttemptResult: &contracts.AttemptResult{Summary: long, Output: output}}
	report := &contracts.Flow{}
	for i := range 1000 {
		report.Tasks = append(report.Tasks, contracts.TaskReport{Name: fmt.Sprint("t", i), Output: output, Attempts: []contracts.Attempt{attempt}})
	}
	report.Tasks[900].Reason = new(contracts.OwnershipConflict)
	for maxChars, room := range map[int]int{128: 32 << 10, 2000: 128_000} {
		cut, err := SummarizeFlow(report, maxChars, 40)
		got := gjson.ParseBytes(cut)
		if err != nil || len(cut) > room || got.Get("tasks.0.name").Str != "t900" || got.Get(`projection.omissions.#(path=="tasks").total`).Int() != 1000 {
			t.Errorf("with %d characters: %v, %d bytes, beginning with %s", maxChars, err, len(cut), got.Get("tasks.0.name"))
		}
	}
}
