package fold

import (
	"encoding/json"
	"testing"

	"delegate/contracts"
)

func FuzzFindings(f *testing.F) {
	f.Add("high", `"a.go"`, "12", "It races")
	f.Add("low", "null", "-1e99", "")
	f.Fuzz(func(t *testing.T, severity, file, line, problem string) {
		one, err := json.Marshal(struct {
			File     json.RawMessage `json:"file"`
			Line     json.RawMessage `json:"line"`
			Severity string          `json:"severity"`
			Problem  string          `json:"problem"`
		}{json.RawMessage(file), json.RawMessage(line), severity, problem})
		if err != nil {
			return
		}
		a := Attempt{Task: &Task{}}
		a.Result = &contracts.AttemptResult{Output: json.RawMessage(`{"findings":[` + string(one) + `,"plain"]}`)}
		found := a.Findings()
		if len(found) != 2 || found[1].Problem != "plain" || contracts.Value(found[0].Line) < 0 || severity == "high" && !found[0].Blocks() {
			t.Fatalf("got %+v", found)
		}
	})
}
