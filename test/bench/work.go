//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func init() { register("work", benchWork) }

// benchWork times one item from `work` to its verdict, by when its space has been removed.
func benchWork(w *world) []row {
	w.fill(20_000, 0)
	write(w.path("cli"), strings.NewReplacer(
		`"text":"`, `"text":"<<<DELEGATION_OUTPUT>>>\n{\"passed\":true}\n<<<END_DELEGATION_OUTPUT>>>\n`,
		"files_changed: none", "files_changed: README.md",
		"printf", "[ \"$1\" != exec ] || echo Changed >>README.md\nprintf").Replace(instantCLI))
	n := 0
	// Proof runs a check on the tree as it was, once for each commit and check.
	item := func(check func() string) sample {
		return func() time.Duration {
			n++
			return timed(func() {
				successful(w.delegate("work", fmt.Sprint("Item ", n), "-H", "codex", "--verify", check(), "--json"))
			})
		}
	}
	known, unknown := func() string { return "true" }, func() string { return fmt.Sprint("true ", n) }
	t := medians(min(w.rounds, 9), item(known), item(unknown), w.timeWorktreeAdd)
	const yardstick = "`git worktree add`"
	return []row{
		ratioRow("One `work` item, instant agent and check, 20,000 files", t[0], yardstick, t[2], 1.5),
		ratioRow("The first on its commit, for which proof checks out a second tree", t[1], yardstick, t[2], 1.5),
	}
}

func (w *world) timeWorktreeAdd() time.Duration {
	path := must(os.MkdirTemp(w.dir, "worktree-"))
	took := timed(func() { w.git("worktree", "add", "-q", "-b", filepath.Base(path), path) })
	check(os.RemoveAll(path))
	w.git("worktree", "prune")
	return took
}
