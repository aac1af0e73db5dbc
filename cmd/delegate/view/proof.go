package view

import (
	"fmt"

	"delegate/contracts"
)

// proof says what the checks gave on other trees.
func proof(style Style, p *contracts.Proof) (lines []string) {
	if p == nil {
		return nil
	}
	for _, tree := range []struct {
		result         *contracts.TreeResult
		passed, failed string
	}{
		{p.OriginalTests, style.Good("the original tests pass"), style.Bad("the original tests fail")},
		{p.NewTestsAlone, style.Warn("its tests pass on the old code too, so they show no change"), "its tests fail on the old code"},
		{p.Before, "the checks passed before the work", "the checks failed before the work"},
	} {
		switch contracts.Value(tree.result) {
		case contracts.TreePassed:
			lines = append(lines, tree.passed)
		case contracts.TreeFailed:
			lines = append(lines, tree.failed)
		}
	}
	return lines
}

func counted(tests *contracts.TestCounts) string {
	if tests == nil {
		return ""
	}
	text := fmt.Sprintf("%d of %d tests passed", tests.Passed, tests.Passed+tests.Failed+tests.Skipped)
	if tests.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", tests.Skipped)
	}
	return text
}
