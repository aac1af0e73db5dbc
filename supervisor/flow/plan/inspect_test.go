package plan

import (
	"testing"

	"delegate/contracts"
	"delegate/supervisor/options/config"
)

func TestInspectBlamesATaskAndALine(t *testing.T) {
	const first = "harness: claude\ntasks:\n  a: &a {prompt: '{{task}}'}\n"
	for rest, want := range map[string]Fault{
		"  b:\n    prompt: x\n    needs: c":              {Line: 6, Task: "b", Key: "needs"},
		"  b:\n    prompt: x\n    needs: b":              {Line: 6, Task: "b", Key: "needs"},
		"  b:\n    promt: x":                             {Line: 5, Task: "b", Key: "promt"},
		"  b:\n    retries: 1":                           {Line: 5, Task: "b"},
		"  b:\n    prompt: x\n    gate: {options: [y]}":  {Line: 6, Task: "b", Key: "gate"},
		"  b: {prompt: '{{item}}'}":                      {Line: 4, Task: "b", Key: "prompt"},
		"  b: {<<: *a, for_each: [x, y], when: a.n > 1}": {Line: 4, Task: "b", Key: "when"},
		"  b c: *a":         {Line: 4, Task: "b c"},
		"budget: {usd: -1}": {Line: 4, Key: "budget"},
		"  a: *a":           {Line: 4},
	} {
		got := contracts.Value(Inspect(contracts.FlowRequest{PlanText: first + rest}, &config.Config{}).Fault)
		if want.Problem, want.Column = got.Problem, got.Column; got != want || got.Problem == "" {
			t.Errorf("%q: got %+v, want %+v", rest, got, want)
		}
	}
}
