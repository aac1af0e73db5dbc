package project

import "io/fs"

// Where a virtual environment has its programs, and what Python and pytest are called. python3 would open the Store.
const (
	venvBin    = "Scripts"
	pytestFile = "pytest.exe"
	python     = "python"
)

// mayRun is true, for Git's sh goes by a file's first line, and cmd takes the batch file of its name.
func mayRun(fs.FileInfo) bool { return true }
