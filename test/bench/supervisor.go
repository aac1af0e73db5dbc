//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"delegate/journal"
)

// These read /proc, so they need Linux.
func init() {
	if journal.Exists("/proc/self/status") {
		register("idle", benchIdle)
		register("events", benchEvents)
		register("events-5gb", benchManyEvents)
	}
}

// field reads a number from the text of a /proc status file.
func field(status, name string) (n int64) {
	_, rest, _ := strings.Cut("\n"+status, "\n"+name+":")
	must(fmt.Sscan(rest, &n))
	return n
}

// wakeUps counts the times that a process's threads have gone to sleep.
func wakeUps(pid int) (n int64) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))) {
		n += field(string(must(os.ReadFile(path))), "voluntary_ctxt_switches")
	}
	return n
}

// idle watches a run whose CLI waits. It returns its supervisor's memory, and the wake-ups of that and of a waiter.
func (w *world) idle() (resident, woke, waiterWoke int64) {
	const watch = 10 * time.Second
	w, reached := w.latched()
	id := w.start()
	release := reached()
	waiter := w.command(w.binary, "collect", id, "--wait", "600")
	check(waiter.Start())
	supervisor := int(gjson.GetBytes(must(os.ReadFile(filepath.Join(w.runs, id, journal.MetaFile))), "supervisor_pid").Int())
	time.Sleep(time.Second)
	before, waiterBefore := wakeUps(supervisor), wakeUps(waiter.Process.Pid)
	time.Sleep(watch)
	woke, waiterWoke = wakeUps(supervisor)-before, wakeUps(waiter.Process.Pid)-waiterBefore
	resident = field(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", supervisor)))), "VmRSS") << 10
	release()
	check(waiter.Wait())
	check(os.Remove(w.path("latch")))
	return resident, woke, waiterWoke
}

func benchIdle(w *world) []row {
	resident, woke, waiterWoke := w.idle()
	released, _, _ := w.released().idle()
	return []row{
		memoryRow("The supervisor's resident memory, idle", resident, released),
		{measure: "Its threads' wake-ups in 10 s, for two heartbeats", figure: fmt.Sprint(woke)},
		{measure: "A waiting `collect`'s wake-ups in 10 s", figure: fmt.Sprint(waiterWoke), target: "0", met: waiterWoke == 0},
	}
}

// floodVar makes this program a CLI that prints so many bytes of events.
const floodVar = "DELEGATE_BENCH_FLOOD"

func flood() {
	if slices.Contains(os.Args, "--version") {
		fmt.Println("1.0.0")
		return
	}
	// A turn's usual mix: a command, its output of a few kilobytes, and a remark.
	var batch bytes.Buffer
	for i := 0; batch.Len() < 1<<20; i++ {
		printed := strings.Repeat(fmt.Sprintf(`store/cache.go:%d:\tif entry, ok := c.items[\"name\"]; ok && !entry.expired(now) {\n`, i), 1+i%60)
		fmt.Fprintf(&batch, `{"type":"item.started","item":{"id":"item_%[1]d","type":"command_execution","command":"grep -rn expired store","status":"in_progress"}}
{"type":"item.completed","item":{"id":"item_%[1]d","type":"command_execution","command":"grep -rn expired store","aggregated_output":"%[2]s","exit_code":0,"status":"completed"}}
{"type":"item.completed","item":{"id":"note_%[1]d","type":"agent_message","text":"The cache checks expiry on every read, so I will look at the writer next."}}
`, i, printed)
	}
	fmt.Println(`{"type":"thread.started","thread_id":"0"}`)
	most := must(strconv.ParseInt(os.Getenv(floodVar), 10, 64))
	for left := most; left > 0; left -= int64(must(os.Stdout.Write(batch.Bytes()))) {
		// The reader frees what it has read; one that is 2 GiB behind would stop us.
		for spool := (syscall.Stat_t{}); syscall.Fstat(1, &spool) == nil && spool.Blocks*512 > 1<<30; {
			time.Sleep(10 * time.Millisecond)
		}
	}
	fmt.Println(lastEvents)
}

// pour runs a flood, and returns its whole time and the supervisor's peak memory.
func (w *world) pour(bytes int64) (took time.Duration, peak int64) {
	w = w.with("DELEGATE_BIN_CODEX="+must(os.Executable()), fmt.Sprint(floodVar, "=", bytes))
	var result gjson.Result
	// A check is the supervisor's child, and runs when all has been read.
	took = timed(func() { result = w.collect(w.start("--verify", "cat /proc/$PPID/status")) })
	peak = field(string(must(os.ReadFile(result.Get("verify.0.log").Str))), "VmHWM") << 10
	check(os.RemoveAll(result.Get("artifacts.dir").Str))
	return took, peak
}

// store times a plain write and sync of so many bytes.
func (w *world) store(volume int) time.Duration {
	f, block := must(os.CreateTemp(w.dir, "plain")), bytes.Repeat([]byte("x"), 1e6)
	defer func() { check(f.Close()); check(os.Remove(f.Name())) }()
	return timed(func() {
		for range volume / len(block) {
			must(f.Write(block))
		}
		check(f.Sync())
	})
}

func benchEvents(w *world) []row {
	const volume = 500e6
	var peak, releasedPeak int64
	through := func(w *world, peak *int64) sample {
		return func() time.Duration {
			took, used := w.pour(volume)
			*peak = max(*peak, used)
			return took
		}
	}
	const lifted = "DELEGATE_MAX_LOG_BYTES=1000000000"
	t := medians(min(w.rounds, 5), through(w, &peak), through(w.with(lifted), new(int64)),
		func() time.Duration { return w.store(volume) }, through(w.released(), &releasedPeak))
	rate := func(took time.Duration) float64 { return volume / 1e6 / took.Seconds() }
	speed := func(took time.Duration) string { return fmt.Sprintf("%.0f MB/s", rate(took)) }
	return []row{
		{measure: "500 MB of events through parser and logs", figure: speed(t[0]), target: "≥ 300 MB/s", met: rate(t[0]) >= 300},
		{
			measure: "The same with the cap lifted, so that all is masked and stored", figure: speed(t[1]),
			yardstick: "the disk " + speed(t[2]), ratio: fmt.Sprintf("%.2f × its time", float64(t[1])/float64(t[2])),
			target: "≥ 300 MB/s", met: rate(t[1]) >= 300,
		},
		memoryRow("The supervisor's peak memory under 500 MB of events", peak, releasedPeak),
	}
}

func benchManyEvents(w *world) []row {
	_, peak := w.pour(5e9)
	return []row{sizeRow("The supervisor's peak memory under 5 GB of events", peak, 40)}
}
