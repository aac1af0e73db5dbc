//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

func init() { register("land", benchLand) }

// benchLand lands items that each change one file, after the branch has moved on from where they began.
func benchLand(w *world) []row {
	rounds := min(w.rounds, 5)
	w.fill(20_000, 0)
	var plan strings.Builder
	plan.WriteString("tasks:\n")
	pieces := 2 * (rounds + 1)
	for i := range pieces {
		write(filepath.Join(w.repo, fmt.Sprint("landed-", i)), "Before\n")
		fmt.Fprintf(&plan, "  t%d: {item: '%[1]d', argv: [cp, README.md, landed-%[1]d]}\n", i)
	}
	w.commit()
	write(w.path("plan"), plan.String())
	flow := successful(w.delegate("flow", "run", w.path("plan"), "--live", "--json")).Get("flow_id").Str
	w.git("worktree", "add", "-q", "-b", "yardstick", w.path("yardstick"))
	next := 0
	land := func(flags ...string) sample {
		return func() time.Duration {
			var out string
			took := timed(func() { out = w.delegate(append([]string{"land", fmt.Sprint(flow, ".", next), "--json"}, flags...)...) })
			next++
			return took - time.Duration(gjson.Get(out, "pieces.0.verify.0.duration_ms").Int())*time.Millisecond
		}
	}
	t := medians(rounds, land(), land("--verify", "true"), func() time.Duration {
		return timed(func() { w.git("-C", w.path("yardstick"), "cherry-pick", "main") })
	})
	const yardstick = "`git cherry-pick`"
	checked := ratioRow("The same with a check: its supervisor, and the looks at the tree before and after", t[1], yardstick, t[2], 0)
	checked.target = ""
	return []row{ratioRow("`land` of one item in 20,000 files, checks aside", t[0], yardstick, t[2], 3), checked}
}
