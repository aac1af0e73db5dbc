//go:build unix

package project

import "io/fs"

// Where a virtual environment has its programs, and what Python and pytest are called.
const (
	venvBin    = "bin"
	pytestFile = "pytest"
	python     = "python3"
)

func mayRun(info fs.FileInfo) bool { return info.Mode()&0o100 != 0 }
