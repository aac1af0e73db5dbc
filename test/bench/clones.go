//go:build unix

package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"

	"delegate/journal/disk"
)

func init() { register("clone", benchClones) }

// benchClones needs a TMPDIR that can clone, which `make bench` mounts.
func benchClones(w *world) []row {
	if !disk.CanClone(filepath.Join(w.repo, "README.md"), w.path("probe")) {
		if flag.NArg() > 0 {
			fmt.Fprintln(os.Stderr, "bench: TMPDIR cannot clone files, so `clone` has no rows; run `make bench`")
		}
		return nil
	}
	// Random letters compress about as well as code does.
	random, content := rand.New(rand.NewPCG(1, 1)), make([]byte, 50_000)
	for i := range 1000 {
		for at := range content {
			content[at] = "abc\n"[random.IntN(4)]
		}
		write(filepath.Join(w.repo, fmt.Sprintf("pkg%d/file%d", i/100, i)), string(content))
	}
	w.commit()
	free := func() int64 {
		syscall.Sync()
		return int64(must(disk.FreeSpace(w.dir)))
	}
	taken := free()
	for range 4 {
		w.collect(w.start("--space"))
	}
	taken -= free()
	for _, index := range must(filepath.Glob(filepath.Join(w.repo, ".git/worktrees/*/index"))) {
		taken -= disk.Used(must(os.Stat(index)))
	}
	size := sizeRow("Four cloned spaces of 50 MB in 1,000 files, and their runs, beside their indexes", taken, 5)
	return append([]row{size}, timeSpace(w, "those files, cloned", min(w.rounds, 9))...)
}
