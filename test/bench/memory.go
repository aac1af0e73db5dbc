//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/contracts/memo"
	"delegate/journal"
)

func init() { register("memory", benchMemory) }

// fillMemory gives a memory a note, and then so many entries.
func (w *world) fillMemory(name string, n int) {
	dir := gjson.Get(w.delegate("memory", "add", name, "Run make gen after changing a .proto file", "--json"), "dir").Str
	entries := make([]memo.Entry, n)
	for i := range entries {
		id := fmt.Sprintf("codex-20260131120000-%06x", i)
		entries[i] = memo.Entry{
			Line: memo.Line{Format: memo.Format, ID: id, T: contracts.Now()}, Work: id, Harness: "codex",
			Task: "Make the parser accept CRLF, and add a test that shows it", Verdict: memo.Accepted,
			Paths:   []string{"internal/parser/lines.go", "internal/parser/lines_test.go"},
			Summary: "The scanner now drops a carriage return before a line feed. The new test covers mixed endings, and all tests pass.",
			Lessons: []string{"The golden files are made by go test ./internal/parser -update"},
		}
	}
	check(journal.Append(filepath.Join(dir, "entries.jsonl"), entries...))
}

func benchMemory(w *world) []row {
	w.fillMemory("many", 10000)
	w.fillMemory("few", 30)
	// The runs are forgotten again, so that each round sends the same 30 entries.
	timeOf := func(name string, whole bool) sample {
		return func() time.Duration {
			var id string
			start := timed(func() { id = w.start("--memory", name) })
			rest := timed(func() { w.collect(id) })
			w.delegate("memory", "forget", name, id)
			if whole {
				return start + rest
			}
			return start
		}
	}
	t := medians(w.rounds, timeOf("many", false), timeOf("few", false), timeOf("many", true), timeOf("few", true))
	whole := ratioRow("`start --memory` then `collect` with 10,000 entries", t[2], "with 30", t[3], 0)
	whole.target = ""
	return []row{ratioRow("`start --memory` with 10,000 entries", t[0], "with 30", t[1], 1.2), whole}
}
