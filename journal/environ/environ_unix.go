//go:build unix

package environ

import (
	"os/exec"
	"path/filepath"
)

// homeVar names the user's folder.
const homeVar = "HOME"

// System names the variables, beyond those of every system, without which programs fail.
var System []string

// searchesDot is whether PATH may name the current folder.
const searchesDot = true

func fold(name string) string { return name }

func runnable(_ []string, path string) (string, error) { return exec.LookPath(path) }

// ProgramName is the name by which the program at path is called.
func ProgramName(path string) string { return filepath.Base(path) }
