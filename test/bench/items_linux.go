package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"delegate/contracts"
	"delegate/journal"
)

func init() {
	register("items", benchItems)
	register("waiting", benchWaiting)
}

// backlogCost is what a flow of items took. disk is the most that its spaces held at once.
type backlogCost struct {
	wall, cpu    time.Duration
	disk, memory int64
}

// backlog runs so many items, each built, checked and reviewed by instant commands.
func (w *world) backlog(items, jobs int) (cost backlogCost) {
	sizes := w.path(fmt.Sprint("sizes-", items, "-", jobs))
	var plan strings.Builder
	// The check measures the folder that holds all the spaces.
	fmt.Fprintf(&plan, "concurrency: %d\nverify: du -sk .. 2>/dev/null | cut -f1 >>%s\ntasks:\n", jobs, sizes)
	for i := range items {
		fmt.Fprintf(&plan, "  build.%d: {item: '%[1]d', argv: [cp, README.md, copy%[1]d]}\n", i)
		fmt.Fprintf(&plan, "  review.%d: {item: '%[1]d', reviews: build.%[1]d, argv: [echo, '{\"findings\": []}']}\n", i)
	}
	write(w.path("backlog"), plan.String())
	var out string
	cost.cpu, cost.memory = allUsage(func() {
		cost.wall = timed(func() { out = w.delegate("flow", "run", w.path("backlog"), "--live", "--json") })
	})
	if ready := successful(out).Get(`items.#(state=="ready")#|#`).Int(); ready != int64(items) {
		check(fmt.Errorf("%d of %d items are ready", ready, items))
	}
	for size := range strings.FieldsSeq(string(must(os.ReadFile(sizes)))) {
		cost.disk = max(cost.disk, must(strconv.ParseInt(size, 10, 64))<<10)
	}
	return cost
}

// allUsage counts the time of every process that do starts, detached ones too, and waits for them all.
// memory is that of the largest that was detached.
func allUsage(do func()) (cpu time.Duration, memory int64) {
	used := func() time.Duration {
		var usage unix.Rusage
		check(unix.Getrusage(unix.RUSAGE_CHILDREN, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	defer func() { check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)) }()
	before := used()
	do()
	for err := error(nil); err == nil || errors.Is(err, unix.EINTR); {
		var usage unix.Rusage
		_, err = unix.Wait4(-1, nil, 0, &usage)
		memory = max(memory, usage.Maxrss<<10)
	}
	return used() - before, memory
}

// peakOf is the most memory that a command had.
func peakOf(cmd *exec.Cmd) int64 { return cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10 }

func benchItems(w *world) []row {
	write(filepath.Join(w.repo, "data"), strings.Repeat("Something for a space to hold.\n", 32_000))
	w.commit()
	short, long, wide := w.backlog(20, 2), w.backlog(200, 2), w.backlog(20, 8)
	diskRow := func(measure string, disk int64) row {
		ratio := float64(disk) / float64(short.disk)
		return row{measure: measure, figure: megabytes(disk), yardstick: "20 items " + megabytes(short.disk), ratio: fmt.Sprintf("%.2f ×", ratio)}
	}
	flat := diskRow("The most disk that their spaces hold at once", long.disk)
	flat.target, flat.met = "≤ 2 ×", long.disk <= 2*short.disk
	return []row{
		ratioRow("200 items, checked and reviewed, 2 at a time", long.wall, "20 items", short.wall, 12),
		ratioRow("The CPU time of all their processes", long.cpu, "20 items", short.cpu, 12),
		flat, diskRow("The same for 20 items, 8 at a time", wide.disk),
	}
}

const limitedCLI = `#!/bin/sh
echo '{"type":"thread.started","thread_id":"0"}'
echo '{"type":"turn.failed","error":{"message":"You hit your usage limit. Try again in 2 hours."}}'
exit 1
`

// schedulerOf returns the pid of the scheduler of a flow that has just started.
func schedulerOf(started gjson.Result) int {
	entries := must(journal.Replay[contracts.FlowEntry](filepath.Join(started.Get("flow_dir").Str, journal.JournalFile)))
	return entries[slices.IndexFunc(entries, func(e contracts.FlowEntry) bool { return e.Step == contracts.FlowSupervised })].PID
}

func benchWaiting(w *world) []row {
	const watch = 20 * time.Second
	write(w.path("cli"), limitedCLI)
	write(w.path("plan"), "harness: codex\non_limit: wait\ntasks: {a: {item: a, prompt: x}, b: {item: b, prompt: x}, c: {item: c, prompt: x}}")
	started := gjson.Parse(w.delegate("flow", "start", w.path("plan"), "--live"))
	id := started.Get("flow_id").Str
	defer w.delegate("cancel", id)
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		status := gjson.Parse(w.delegate("status", id, "--json"))
		if status.Get("waiting_until").Str != "" && len(status.Get("items.#.live_runs|@flatten").Array()) == 0 {
			break
		} else if time.Since(began) > time.Minute {
			check(fmt.Errorf("the flow does not wait: %s", status.Raw))
		}
	}
	pid := schedulerOf(started)
	time.Sleep(2 * time.Second)
	// One timer wakes several of Go's threads, so those that follow one another count once.
	woke, awake, last := 0, false, wakeUps(pid)
	for began := time.Now(); time.Since(began) < watch; time.Sleep(100 * time.Millisecond) {
		now := wakeUps(pid)
		if now != last && !awake {
			woke++
		}
		awake, last = now != last, now
	}
	const measure = "The times that a supervisor wakes in 20 s at a usage limit"
	return []row{{measure: measure, figure: fmt.Sprint(woke), yardstick: "4 heartbeats", target: "≤ 5", met: woke <= 5}}
}
