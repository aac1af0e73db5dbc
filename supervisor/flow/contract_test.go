package flow

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/options/config"
)

func TestTheLargestPlansAreWalked(t *testing.T) {
	half := "[" + repeated("%d, ", 500) + "]"
	for name, text := range map[string]string{
		"1 MiB": "tasks:\n" + repeated("  t%d:\n    prompt: "+strings.Repeat("word ", 204)+"\n", 1000),
		"dense": "tasks:\n  a: {prompt: x, for_each: " + half + "}\n  b: {prompt: x, needs: a, for_each: " + half + "}",
	} {
		if waves := engine.Waves(&contracts.FlowMeta{Plan: mustLoad(t, text)}); len(waves) != 500 {
			t.Errorf("%s takes %d waves of two", name, len(waves))
		}
	}
}

// repeated repeats a format with one %d.
func repeated(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func readFromRoot(t *testing.T, name string) []byte {
	text, err := os.ReadFile("../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestTheContractNamesEveryStepReasonAndField(t *testing.T) {
	page := string(readFromRoot(t, "contracts/flow.md"))
	names := slices.Concat(contracts.Keys[contracts.TaskReport](), contracts.Keys[contracts.Dispatch](), contracts.Keys[contracts.Rehearsal](), contracts.Keys[contracts.Flow]())
	source := append(readFromRoot(t, "contracts/flow.go"), readFromRoot(t, "contracts/flowreport.go")...)
	for _, constant := range regexp.MustCompile(`(?m)^\t\w+ +(?:\w+ +)?= "(.*)"`).FindAllSubmatch(source, -1) {
		names = append(names, string(constant[1]))
	}
	for _, name := range names {
		if name != "" && !strings.Contains(page, "`"+name+"`") {
			t.Errorf("contracts/flow.md lacks %s", name)
		}
	}
}

func mustLoad(t *testing.T, text string) contracts.Plan {
	t.Helper()
	p, err := plan.Load(&contracts.FlowRequest{PlanText: text, Harness: []string{"claude"}}, config.Stored(nil))
	if err != nil {
		t.Fatal(err)
	}
	return p.Plan
}
