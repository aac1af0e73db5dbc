package main

import (
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"delegate/journal/disk"
)

func init() { register("growth", benchGrowth) }

var onlyDimension = flag.String("grow", "", "of `growth`, measure only the rows that have this text")

// dimensions are the ways in which a job can be large. Each job is done at its usual size, and at ten times that.
var dimensions = []struct {
	name  string
	usual int
	job   func(m *meter, n int)
}{
	{"tasks in a chain, each editing a 2 MB file", 6, growChain},
	{"tasks side by side", 100, growSideBySide},
	{"resumes of one space", 5, growResumes},
	{"rounds of one item", 5, growRounds},
	{"files changed", 500, growFiles},
	{"MB untracked", 20, growUntracked},
	{"spaces", 10, growSpaces},
	{"backlog items", 10, growBacklog},
	{"messages", 100, growMail},
}

func benchGrowth(w *world) (rows []row) {
	const most = 12
	for i, d := range dimensions {
		if !strings.Contains(d.name, *onlyDimension) {
			continue
		}
		small, large := w.costOf(fmt.Sprint(i, "-usual"), d.job, d.usual), w.costOf(fmt.Sprint(i, "-large"), d.job, 10*d.usual)
		cpu, memory := float64(large.cpu)/float64(small.cpu), float64(large.memory)/float64(small.memory)
		stored := float64(large.disk) / float64(small.disk)
		rows = append(rows, row{
			measure: fmt.Sprintf("CPU, memory and disk: %d %s", 10*d.usual, d.name), figure: large.String(),
			yardstick: fmt.Sprintf("%d: %s", d.usual, small), ratio: fmt.Sprintf("%.1f, %.1f, %.1f ×", cpu, memory, stored),
			target: fmt.Sprintf("≤ %d ×", most), met: max(cpu, memory, stored) <= most,
		})
	}
	return rows
}

// cost is the CPU time of all of a job's processes, the memory of the largest, and
// what it leaves in the runs folder together with the most that its spaces held.
type cost struct {
	cpu          time.Duration
	memory, disk int64
}

func (c cost) String() string {
	return fmt.Sprintf("%.2f s, %s, %s", c.cpu.Seconds(), megabytes(c.memory), megabytes(c.disk))
}

// meter is a world that adds up what the commands given to spend cost.
type meter struct {
	*world
	cost
}

func (w *world) costOf(name string, job func(*meter, int), n int) cost {
	m := &meter{world: newWorld(w.dir, name, w.binary, 1)}
	defer m.close()
	var sampling sync.WaitGroup
	var spaces int64
	done := make(chan struct{})
	sampling.Go(func() {
		for over := false; !over; {
			select {
			case <-done:
				over = true
			case <-time.After(50 * time.Millisecond):
			}
			spaces = max(spaces, diskUsed(m.path(".local/state/delegate")))
		}
	})
	job(m, n)
	close(done)
	sampling.Wait()
	m.disk = spaces + diskUsed(m.runs)
	return m.cost
}

func diskUsed(dir string) (bytes int64) {
	// Files come and go meanwhile.
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += disk.Used(info)
		}
		return nil
	})
	return bytes
}

// spend runs a command, and waits for all that it has started.
func (m *meter) spend(args ...string) (out string) {
	cmd := m.command(m.binary, args...)
	cpu, detached := allUsage(func() { out = output(cmd) })
	m.cpu, m.memory = m.cpu+cpu, max(m.memory, detached, peakOf(cmd))
	return out
}

// flow runs a plan, and applies its work.
func (m *meter) flow(plan string, paths int) {
	write(m.path("plan"), plan)
	m.apply(successful(m.spend("flow", "run", m.path("plan"), "--live", "--json")).Get("flow_id").Str, paths)
}

func (m *meter) apply(id string, paths int) {
	expect("paths applied", gjson.Get(m.spend("apply", id, "--json"), "changed.#"), paths)
}

func expect(what string, count gjson.Result, want int) {
	if count.Int() != int64(want) {
		check(fmt.Errorf("%s %s, not %d", cmp.Or(count.Raw, "no"), what, want))
	}
}

func (m *meter) inSpace(script string, flags ...string) string {
	args := append(append([]string{"run", "-H", "exec", "--json", "--space"}, flags...), "--", "sh", "-c", script)
	return successful(m.spend(args...)).Get("run_id").Str
}

func (m *meter) commitLargeFile() {
	write(filepath.Join(m.repo, "large"), strings.Repeat("A line of a file that every task edits.\n", 50_000))
	m.commit()
}

func growChain(m *meter, n int) {
	m.commitLargeFile()
	plan := "tasks:\n  t0: {argv: [sh, -c, 'echo 0 >>large']}\n"
	for i := 1; i < n; i++ {
		plan += fmt.Sprintf("  t%d: {argv: [sh, -c, 'echo %[1]d >>large'], needs: t%d}\n", i, i-1)
	}
	m.flow(plan, 1)
}

func growSideBySide(m *meter, n int) {
	var plan strings.Builder
	plan.WriteString("concurrency: 4\ntasks:\n")
	for i := range n {
		fmt.Fprintf(&plan, "  t%d: {argv: [cp, README.md, copy%[1]d]}\n", i)
	}
	m.flow(plan.String(), n)
}

func growResumes(m *meter, n int) {
	m.commitLargeFile()
	write(m.path("cli"), instantCLI+"echo more >>large\n")
	run := func(flags ...string) string {
		return successful(m.spend(append([]string{"run", "--json", "-t", "Go on"}, flags...)...)).Get("run_id").Str
	}
	id := run("-H", "codex", "--space")
	for range n - 1 {
		id = run("--resume", id)
	}
	expect("rows to do", gjson.Get(m.spend("todo", "--json"), "rows.#"), 1)
	m.apply(id, 1)
}

func growRounds(m *meter, n int) {
	m.commitLargeFile()
	const end, output = "<<<END_DELEGATION_RESULT>>>", `\n<<<DELEGATION_OUTPUT>>>\n{\"passed\": true}\n<<<END_DELEGATION_OUTPUT>>>`
	write(m.path("cli"), strings.Replace(instantCLI, end, end+output, 1)+"echo more >>large\n")
	write(m.path("plan"), "harness: codex\ntasks: {a: {item: a, prompt: Begin}}")
	id := successful(m.spend("flow", "run", m.path("plan"), "--live", "--json")).Get("flow_id").Str
	for range n - 1 {
		m.spend("work", "--resume", id, "Go on")
	}
	expect("attempts", gjson.Get(m.spend("collect", id, "--json"), "tasks.0.attempts.#"), n)
	m.apply(id, 1)
}

func growFiles(m *meter, n int) {
	m.fill(n, 0)
	id := m.inSpace(`for f in pkg*/*; do echo more >>"$f"; done`, "--verify", "true")
	m.spend("todo")
	m.spend("diff", id)
	m.apply(id, n)
}

func growUntracked(m *meter, megabytes int) {
	data := make([]byte, 100_000)
	for i := range 10 * megabytes {
		must(rand.Read(data))
		write(filepath.Join(m.repo, fmt.Sprintf("data%d/%d", i/100, i)), string(data))
	}
	m.flow("tasks: {a: {argv: [cp, README.md, a]}, b: {argv: [cp, a, b], needs: a}}", 2)
}

func growSpaces(m *meter, n int) {
	for i := range n {
		m.inSpace(fmt.Sprint("cp README.md copy", i))
	}
	expect("spaces", gjson.Get(m.spend("space", "list", "--json"), "#"), n)
	expect("rows to do", gjson.Get(m.spend("todo", "--json"), "rows.#"), n)
	expect("runs kept", gjson.Get(m.spend("prune", "--keep", "0", "--yes", "--json"), "kept.#"), n)
}

func growBacklog(m *meter, n int) {
	backlog := m.backlog(n, 2)
	m.cpu, m.memory = backlog.cpu, backlog.memory
	expect("rows to do", gjson.Get(m.spend("todo", "--json"), "rows.#"), n)
}

func growMail(m *meter, n int) {
	flow := m.newFlow()
	for range n {
		m.spend("send", "--flow", flow, "--subject", "Progress", "--body", "The parser is done.")
	}
	expect("messages", gjson.Get(m.spend("inbox", flow, "--all"), "messages.#"), n)
}
