//go:build unix

package main

import (
	"path/filepath"
	"time"

	"delegate/contracts"
	"delegate/journal"
)

func init() {
	register("space", func(w *world) []row { return benchSpace(w, "2,000 files, 20 dirty", 2_000, 20, w.rounds) })
	register("large-space", func(w *world) []row {
		return benchSpace(w, "20,000 files, 1,000 dirty", 20_000, 1_000, min(w.rounds, 9))
	})
}

func benchSpace(w *world, label string, files, dirty, rounds int) []row {
	w.fill(files, dirty)
	return timeSpace(w, label, rounds)
}

// timeSpace times a space as the whole difference that it makes to a run.
func timeSpace(w *world, label string, rounds int) []row {
	var making []time.Duration
	t := medians(rounds, func() time.Duration {
		var id, name string
		whole := timed(func() {
			id = w.start("--space")
			name = w.collect(id).Get("space.name").Str
		})
		making = append(making, w.between(id, contracts.Created, contracts.SpaceEntered))
		w.delegate("space", "release", name, "--force")
		return whole
	}, w.timeRoundTrip, w.timeWorktreeAdd)
	made := medians(len(making)-1, func() time.Duration {
		next := making[0]
		making = making[1:]
		return next
	})
	const yardstick = "`git worktree add`"
	return []row{
		ratioRow("`start --space` to a ready space: "+label, made[0], yardstick, t[2], 1.5),
		ratioRow("What `--space` adds to that run's round trip", t[0]-t[1], yardstick, t[2], 1.5),
	}
}

// between is the time from one step of a run's journal to another.
func (w *world) between(id string, from, to contracts.Step) time.Duration {
	at := map[contracts.Step]time.Time{}
	for _, e := range must(journal.Replay[contracts.Entry](filepath.Join(w.runs, id, journal.JournalFile))) {
		at[e.Step] = e.T.Time
	}
	return at[to].Sub(at[from])
}
