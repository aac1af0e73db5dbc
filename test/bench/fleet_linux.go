package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"delegate/test/fakekube"
)

func init() { register("fleet", benchFleet) }

// fleetQuota is how many pods the simulated cluster admits at once.
const fleetQuota = 20

// A flow that takes more is stopped, before it takes the machine down.
const maxFleetProcesses, maxFleetMemory = 100, 2 << 30

// fleetCost is what a flow of Jobs took at home.
type fleetCost struct {
	fakekube.Counts
	// scheduler is the CPU time of that process alone, and cpu that of all at home.
	scheduler, cpu, wall time.Duration
	memory, processes    int64
}

// fleet runs one flow that starts all its tasks at once, each as a Job.
func (w *world) fleet(jobs int, result cannedResult) (cost fleetCost) {
	cluster := must(fakekube.Start(result.runtime))
	defer func() { check(cluster.Close()) }()
	cluster.LimitPods(fleetQuota)
	w = w.with("PATH="+cluster.BinFolder()+":"+os.Getenv("PATH"), "KUBECONFIG="+cluster.Kubeconfig(),
		"DELEGATE_RUNS_DIR="+w.path(fmt.Sprint("runs-", jobs)))
	var plan strings.Builder
	fmt.Fprintf(&plan, "concurrency: %d\nharness: codex\ntasks:\n", jobs)
	for i := range jobs {
		fmt.Fprintf(&plan, "  t%d: {prompt: Do nothing, host: fleet}\n", i)
	}
	write(w.path("plan"), plan.String())
	var id string
	cost.cpu, _ = allUsage(func() {
		cost.wall = timed(func() {
			started := gjson.Parse(w.delegate("flow", "start", w.path("plan"), "--live"))
			id = started.Get("flow_id").Str
			w.observe(schedulerOf(started), &cost)
		})
	})
	cost.Counts = cluster.Counts()
	if completed := w.collect(id).Get(`tasks.#(state=="completed")#|#`).Int(); completed != int64(jobs) {
		check(fmt.Errorf("%d of %d tasks completed", completed, jobs))
	}
	if left := cluster.Jobs(); len(left) > 0 {
		check(fmt.Errorf("%d Jobs are left, such as %s", len(left), left[0]))
	}
	if cost.PeakJobs < jobs/2 {
		check(fmt.Errorf("only %d of %d Jobs were in the cluster at once", cost.PeakJobs, jobs))
	}
	return cost
}

// observe samples a scheduler until it has ended. It must be our child by then, so that its last figures stay to be read.
func (w *world) observe(pid int, cost *fleetCost) {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		_, stat, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
		fields := strings.Fields(stat)
		if fields[0] == "Z" {
			const tick = 10 * time.Millisecond
			cost.scheduler = time.Duration(must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12]))) * tick
			return
		}
		if status := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))); strings.Contains(status, "VmHWM") {
			cost.memory = field(status, "VmHWM") << 10
		}
		cost.processes = max(cost.processes, w.processes())
		if time.Since(began) > 20*time.Minute || cost.processes > maxFleetProcesses || cost.memory > maxFleetMemory {
			check(errors.Join(fmt.Errorf("the flow was stopped after %v, with %d processes and %s",
				time.Since(began).Round(time.Second), cost.processes, megabytes(cost.memory)), must(os.FindProcess(pid)).Kill()))
		}
	}
}

// processes counts those of this world.
func (w *world) processes() (count int64) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/environ")) {
		if env, _ := os.ReadFile(path); bytes.Contains(env, []byte("HOME="+w.dir+"\x00")) {
			count++
		}
	}
	return count
}

func benchFleet(w *world) []row {
	write(w.path(".config/delegate/config.yaml"),
		fmt.Sprintf("hosts: {fleet: {kubernetes: {image: '%s', claim: %s}}}\n", fakekube.Image, fakekube.Claim))
	result := w.cannedResult()
	few, many := w.fleet(100, result), w.fleet(1000, result)
	grows := func(measure string, of func(fleetCost) int64, show func(int64) string, most float64) row {
		ratio := float64(of(many)) / float64(of(few))
		return row{
			measure: measure, figure: show(of(many)), yardstick: "100 Jobs " + show(of(few)),
			ratio: fmt.Sprintf("%.2f ×", ratio), target: fmt.Sprintf("≤ %g ×", most), met: ratio <= most,
		}
	}
	number := func(n int64) string { return fmt.Sprint(n) }
	seconds := func(d int64) string { return fmt.Sprintf("%.1f s", time.Duration(d).Seconds()) }
	calls := func(c fleetCost) (n int64) {
		for _, count := range c.Calls {
			n += int64(count)
		}
		return n
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(many.Calls)) {
		kinds = append(kinds, fmt.Sprint(many.Calls[kind], " ", kind))
	}
	// As for chains and items, 12 leaves room for what varies from run to run.
	return []row{
		grows("Invocations of kubectl for 1,000 Jobs", calls, number, 12),
		{measure: "Their kinds", figure: strings.Join(kinds, ", ")},
		grows("Requests to the API", func(c fleetCost) int64 { return int64(c.Requests) }, number, 12),
		grows("Bytes read from kubectl", func(c fleetCost) int64 { return c.Read }, megabytes, 12),
		grows("Bytes written to it", func(c fleetCost) int64 { return c.Written }, megabytes, 12),
		grows("Watches at once", func(c fleetCost) int64 { return int64(c.PeakWatches) }, number, 1),
		grows("Processes at home at once", func(c fleetCost) int64 { return c.processes }, number, 2),
		grows("The scheduler's peak memory", func(c fleetCost) int64 { return c.memory }, megabytes, 10),
		grows("Its CPU time", func(c fleetCost) int64 { return int64(c.scheduler) }, seconds, 12),
		grows("The CPU time of all processes at home", func(c fleetCost) int64 { return int64(c.cpu) }, seconds, 12),
		{measure: "The time that the flow took", figure: seconds(int64(many.wall)), yardstick: "100 Jobs " + seconds(int64(few.wall))},
	}
}
