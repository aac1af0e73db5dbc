//go:build unix

// Command bench measures delegate against its targets and prints a Markdown table.
//
//	go run ./test/bench [-rounds N] [-bin PATH] [-release PATH] [NAME…]
//
// To add rows, add a file that calls register from its init.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// benchmark measures one thing in a scratch world of its own.
type benchmark struct {
	name string
	run  func(*world) []row
}

var benchmarks []benchmark

func register(name string, run func(*world) []row) {
	benchmarks = append(benchmarks, benchmark{name, run})
}

func main() {
	if os.Getenv(floodVar) != "" {
		flood()
		return
	}
	os.Exit(run())
}

func run() (code int) {
	rounds := flag.Int("rounds", 31, "samples for each median")
	binary := flag.String("bin", "", "measure this binary instead of building one")
	release := flag.String("release", "", "compare with this binary instead of building "+lastRelease)
	flag.Parse()
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	if *rounds < 1 || slices.ContainsFunc(flag.Args(), func(name string) bool { return !slices.Contains(names, name) }) {
		fmt.Fprintln(os.Stderr, "bench: give -rounds of 1 or more, and any of these names:", strings.Join(names, ", "))
		return 2
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			fmt.Fprintln(os.Stderr, "bench:", cause.error)
			code = 2
		default:
			panic(cause)
		}
	}()
	root := must(os.MkdirTemp("", "delegate-bench-"))
	defer os.RemoveAll(root)
	if *binary == "" {
		*binary = build(root, ".")
	}
	releaseBinary = sync.OnceValue(func() string {
		if *release == "" {
			return buildRelease(root)
		}
		return must(filepath.Abs(*release))
	})

	fmt.Printf("%s/%s, %d cores, %s; medians of %d rounds.\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), *rounds)
	fmt.Println("| Measure | Figure | Yardstick | Ratio | Target | Met | task-spooler |\n| --- | --- | --- | --- | --- | --- | --- |")
	for _, b := range benchmarks {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), b.name) {
			continue
		}
		for _, r := range measure(b, root, *binary, *rounds) {
			fmt.Println(r)
			if r.target != "" && !r.met {
				code = 1
			}
		}
	}
	if !installed("tsp") {
		fmt.Println("\ntask-spooler (`tsp`) is not installed, so its column is empty.")
	}
	return code
}

func measure(b benchmark, root, binary string, rounds int) []row {
	w := newWorld(root, b.name, binary, rounds)
	defer w.close()
	return b.run(w)
}

// failure ends the whole program, after its deferred tidying.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
