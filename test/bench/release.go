//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
)

// lastRelease is the commit that a run's speed and memory are held against.
const lastRelease = "cfd1c2f"

// releaseBinary builds the last release when it is first asked for, unless -release gave one.
var releaseBinary func() string

// buildRelease builds the last release from this repository's history.
func buildRelease(root string) string {
	source := filepath.Join(root, lastRelease)
	check(os.Mkdir(source, 0o700))
	archive := exec.Command("git", "archive", "-o", source+".tar", lastRelease)
	archive.Dir = output(exec.Command("git", "rev-parse", "--show-toplevel"))
	output(archive)
	output(exec.Command("tar", "-xf", source+".tar", "-C", source))
	return build(source, source)
}

// released returns the same world as the last release sees it, with a runs folder of its own.
func (w *world) released() *world {
	old := w.with("DELEGATE_RUNS_DIR=" + w.path("released"))
	old.binary, old.runs = releaseBinary(), w.path("released")
	return old
}

// memoryRow holds a size to the last release's.
func memoryRow(measure string, ours, theirs int64) row {
	return row{
		measure: measure, figure: megabytes(ours), yardstick: lastRelease + " " + megabytes(theirs),
		ratio: times(float64(ours) / float64(theirs)), target: "≤ 1 ×", met: ours <= theirs,
	}
}
