//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"delegate/journal"
)

// The dashboard needs a terminal, which tmux gives, and its CPU time is read from /proc.
func init() {
	if journal.Exists("/proc/self/schedstat") && installed("tmux") {
		register("watch", benchWatch)
	}
}

// cpuTime sums what a process's threads have used.
func cpuTime(pid string) (used time.Duration) {
	for _, path := range must(filepath.Glob("/proc/" + pid + "/task/*/schedstat")) {
		var thread time.Duration
		must(fmt.Sscan(string(must(os.ReadFile(path))), &thread))
		used += thread
	}
	return used
}

func benchWatch(w *world) []row {
	const runs, watch = 10_000, 10 * time.Second
	model := w.start()
	w.collect(model)
	result := string(must(os.ReadFile(filepath.Join(w.runs, model, journal.ResultFile))))
	for i := range runs - 1 {
		id := journal.NewID("codex", time.Now().Add(-time.Duration(i+1)*time.Minute))
		write(filepath.Join(w.runs, id, journal.ResultFile), strings.ReplaceAll(result, model, id))
	}
	syscall.Sync()
	command := func(args ...string) sample {
		return func() time.Duration { return timed(func() { w.delegate(args...) }) }
	}
	t := medians(w.rounds, command("status", "last"), command("usage"), w.node())

	tmux := func(args ...string) string {
		return output(w.command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", w.path("tmux")}, args...)...))
	}
	pid := tmux("new-session", "-d", "-x", "160", "-y", "50", "-P", "-F", "#{pane_pid}", w.binary, "watch")
	defer tmux("kill-server")
	share := func(measure, shown string) row {
		for began := time.Now(); !strings.Contains(tmux("capture-pane", "-p"), shown); time.Sleep(100 * time.Millisecond) {
			if time.Since(began) > time.Minute {
				check(fmt.Errorf("watch never showed %q", shown))
			}
		}
		// A runs folder that has just changed is listed again for a moment.
		time.Sleep(3 * time.Second)
		before := cpuTime(pid)
		time.Sleep(watch)
		percent := 100 * float64(cpuTime(pid)-before) / float64(watch)
		return row{measure: measure, figure: fmt.Sprintf("%.2f%% of a core", percent), target: "< 2%", met: percent < 2}
	}
	rows := []row{
		ratioRow("`status last` beside 10,000 runs", t[0], "node", t[2], 1.5),
		ratioRow("`usage` over 10,000 runs", t[1], "node", t[2], 10),
		share("`watch` over 10,000 finished runs", "10,000 in all"),
	}
	w, reached := w.latched()
	id := w.start()
	release := reached()
	rows = append(rows, share("The same, following one more that is quiet", "1 running"))
	release()
	w.collect(id)
	return rows
}
