package launch

import (
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// FuzzGuardPipes holds that a guarded script is still a script, with all of its words in their order. It runs none.
func FuzzGuardPipes(f *testing.F) {
	f.Add("a 2>&1 | head -n 1 >b && { c | grep d | tee e; } | cat # f\ntime g |& tail")
	f.Add("cat <<E | tail\na\nE\nif b | sort; then c; fi")
	words := func(script string) (all []string, _ error) {
		file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
		if err != nil {
			return nil, err
		}
		syntax.Walk(file, func(node syntax.Node) bool {
			if literal, ok := node.(*syntax.Lit); ok {
				all = append(all, literal.Value)
			}
			return true
		})
		return all, nil
	}
	f.Fuzz(func(t *testing.T, script string) {
		guarded := guardPipes(script)
		before, err := words(script)
		if err != nil || strings.Contains(script, "\x00") {
			t.Skip()
		}
		after, err := words(guarded)
		for _, word := range before {
			i := slices.Index(after, word)
			if i < 0 {
				t.Fatalf("%q became %q, without %q: %v", script, guarded, word, err)
			}
			after = after[i+1:]
		}
	})
}
