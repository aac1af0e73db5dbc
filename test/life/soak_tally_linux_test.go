//go:build soak

package life

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"delegate/contracts"
	"delegate/supervisor/proc"
)

// tally counts the runs, kills and so on of a soak, each by its kind, and prints them at the end.
type tally struct {
	mu     sync.Mutex
	counts map[string]map[string]int
}

func newTally(t *testing.T) *tally {
	total := &tally{counts: map[string]map[string]int{}}
	t.Cleanup(func() {
		var sums []string
		for _, what := range slices.Sorted(maps.Keys(total.counts)) {
			sum := 0
			for _, kind := range slices.Sorted(maps.Keys(total.counts[what])) {
				t.Logf("%5d %s: %s", total.counts[what][kind], what, kind)
				sum += total.counts[what][kind]
			}
			sums = append(sums, fmt.Sprint(sum, " ", what))
		}
		t.Logf("in all, with the seed %d: %s", *soakSeed, strings.Join(sums, ", "))
	})
	return total
}

func (t *tally) add(what, kind string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts[what] == nil {
		t.counts[what] = map[string]int{}
	}
	t.counts[what][kind]++
}

// kill counts only a process that was still alive.
func (t *tally) kill(p contracts.Process, kind string) bool {
	alive := proc.Alive(p)
	if alive {
		proc.Kill(p)
		t.add("kills", kind)
	}
	return alive
}
