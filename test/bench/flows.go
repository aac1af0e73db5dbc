//go:build unix

package main

import (
	"fmt"
	"strings"
	"time"
)

func init() { register("flows", benchFlows) }

// chain times a flow of instant commands in the shared tree, each needing the one before.
func (w *world) chain(tasks int) sample {
	var plan strings.Builder
	plan.WriteString("workspace: shared\ntasks:\n  t0: {argv: ['true']}\n")
	for i := 1; i < tasks; i++ {
		fmt.Fprintf(&plan, "  t%d: {argv: ['true'], needs: t%d}\n", i, i-1)
	}
	path := w.path(fmt.Sprint("chain", tasks))
	write(path, plan.String())
	return func() time.Duration {
		var out string
		took := timed(func() { out = w.delegate("flow", "run", path, "--live", "--json") })
		if completed := successful(out).Get(`tasks.#(state=="completed")#|#`).Int(); completed != int64(tasks) {
			check(fmt.Errorf("%d of %d tasks completed", completed, tasks))
		}
		return took
	}
}

func benchFlows(w *world) []row {
	short := w.chain(100)
	t := medians(min(w.rounds, 5), short, func() time.Duration {
		return timed(func() {
			for range 100 {
				successful(w.delegate("run", "-H", "exec", "--json", "--", "true"))
			}
		})
	})
	// The long chain is run once, between two short ones, so that a drift in load evens out.
	before, long, after := short(), w.chain(1000)(), short()
	return []row{
		ratioRow("A chain of 100 instant shared tasks", t[0], "100 × `run`", t[1], 1.5),
		ratioRow("A chain of 1,000", long, "100 tasks", (before+after)/2, 12),
	}
}
