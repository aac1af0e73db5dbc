//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"delegate/contracts"
	"delegate/journal"
)

func init() {
	register("start", benchStart)
	register("round-trip", benchRoundTrip)
	register("latency", benchLatency)
	register("large-repo", benchLargeRepo)
	// At 400 a day, none is old enough to be pruned.
	register("many-runs", func(w *world) []row { return benchManyRuns(w, 400) })
	register("busy-day", func(w *world) []row { return benchManyRuns(w, 1_000_000) })
}

// closeRounds multiplies the rounds of the shortest measures, in which the same code can differ from itself by a tenth.
const closeRounds = 7

func (w *world) timeStart() time.Duration {
	var id string
	took := timed(func() { id = w.start() })
	w.collect(id)
	return took
}

func (w *world) timeRoundTrip() time.Duration { return timed(func() { w.collect(w.start()) }) }

func benchStart(w *world) []row {
	t := medians(closeRounds*w.rounds, w.timeStart, w.released().timeStart, spooler(func() time.Duration {
		var id string
		took := timed(func() { id = w.tsp(w.path("cli")) })
		w.tsp("-w", id)
		return took
	}))
	r := ratioRow("`start`", t[0], lastRelease, t[1], 0.85)
	r.spooler = millis(t[2])
	return []row{r}
}

func benchRoundTrip(w *world) []row {
	t := medians(closeRounds*w.rounds, w.timeRoundTrip, w.released().timeRoundTrip, spooler(func() time.Duration {
		return timed(func() { w.tsp("-w", w.tsp(w.path("cli"))) })
	}))
	r := ratioRow("`start` then `collect`, instant CLI", t[0], lastRelease, t[1], 0.8)
	r.spooler = millis(t[2])
	return []row{r}
}

// latched returns a world whose CLI waits, and a function that waits for it to
// do so. That one returns what lets it go.
func (w *world) latched() (*world, func() (release func())) {
	latch := w.path("latch")
	check(syscall.Mkfifo(latch, 0o600))
	return w.with("LATCH=" + latch), func() func() {
		f := must(os.OpenFile(latch, os.O_WRONLY, 0))
		return func() {
			must(f.WriteString("\n"))
			check(f.Close())
		}
	}
}

func benchLatency(w *world) []row {
	w, reached := w.latched()
	// The time includes the CLI's last two lines, and the waiter's own exit.
	wake := func(waiter *exec.Cmd) (time.Duration, string) {
		var out bytes.Buffer
		waiter.Stdout = &out
		release := reached()
		check(waiter.Start())
		time.Sleep(100 * time.Millisecond)
		return timed(func() { release(); check(waiter.Wait()) }), out.String()
	}
	t := medians(w.rounds, func() time.Duration {
		took, out := wake(w.command(w.binary, "collect", w.start(), "--json", "--wait", "600"))
		successful(out)
		return took
	}, w.node(), spooler(func() time.Duration {
		took, _ := wake(w.command("tsp", "-w", w.tsp(w.path("cli"))))
		return took
	}))
	r := ratioRow("The CLI's exit to a waiting `collect`'s output", t[0], "node", t[1], 0.6)
	r.spooler = millis(t[2])
	return []row{r}
}

// fill commits so many files, and then changes some of them.
func (w *world) fill(files, dirty int) {
	name := func(i int) string { return filepath.Join(w.repo, fmt.Sprintf("pkg%d/file%d.go", i/100, i)) }
	text := func(i int) string { return strings.Repeat(fmt.Sprintf("// This is a line of file %d.\n", i), 60) }
	// Git reads a file again while it is as new as the index.
	earlier := time.Now().Add(-time.Hour)
	for i := range files {
		write(name(i), text(i))
		check(os.Chtimes(name(i), earlier, earlier))
	}
	w.commit()
	for i := range dirty {
		write(name(i*(files/dirty)), text(i)+"// Changed.\n")
	}
	syscall.Sync()
}

func benchLargeRepo(w *world) []row {
	w.fill(20_000, 1_000)
	t := medians(w.rounds, w.timeRoundTrip, w.released().timeRoundTrip)
	return []row{ratioRow("`start` then `collect` with 20,000 files, 1,000 dirty", t[0], lastRelease, t[1], 0.7)}
}

func benchManyRuns(w *world, perDay time.Duration) []row {
	const runs = 10_000
	model := w.start()
	w.collect(model)
	files := map[string]string{}
	for _, name := range []string{journal.MetaFile, journal.JournalFile, journal.ResultFile} {
		files[name] = string(must(os.ReadFile(filepath.Join(w.runs, model, name))))
	}
	today := time.Now().UTC().Format(time.DateOnly)
	for i := range runs - 1 {
		began := time.Now().Add(-time.Duration(i) * contracts.Day / perDay).UTC()
		id := journal.NewID("codex", began)
		aged := strings.NewReplacer(model, id, `"`+today+"T", `"`+began.Format(time.DateOnly)+"T")
		for name, text := range files {
			write(filepath.Join(w.runs, id, name), aged.Replace(text))
		}
	}
	syscall.Sync()
	time.Sleep(2 * time.Second) // Until then, a folder's time does not vouch for it.
	first := timed(func() { w.delegate("todo") })
	list := medians(w.rounds, func() time.Duration {
		var out string
		took := timed(func() { out = w.delegate("list") })
		if listed := strings.Count(out, "successful"); listed != runs {
			check(fmt.Errorf("list shows %d successful runs, not %d", listed, runs))
		}
		return took
	}, w.node(), func() time.Duration { return timed(func() { w.delegate("todo") }) })
	runsText := "10,000 runs"
	if perDay >= runs {
		runsText += " of one day"
	}
	few := w.with("DELEGATE_RUNS_DIR=" + w.path("few"))
	t := medians(w.rounds, w.timeStart, few.timeStart, w.timeRoundTrip, few.timeRoundTrip)
	return []row{
		ratioRow("`list` over "+runsText, list[0], "node", list[1], 10),
		ratioRow("`todo` over "+runsText, list[2], "node", list[1], 2),
		{measure: "The first `todo`, which makes the index", figure: millis(first)},
		ratioRow("`start` beside "+runsText, t[0], "beside few", t[1], 1.2),
		ratioRow("`start` then `collect` beside "+runsText, t[2], "beside few", t[3], 1.2),
	}
}
