//go:build unix

package disk

import (
	"os"
	"path/filepath"
)

// HomeVars names the variables of which StateHome needs one.
const HomeVars = "HOME or XDG_STATE_HOME"

func stateHome() string {
	if home := os.Getenv("HOME"); home != "" {
		return filepath.Join(home, ".local", "state")
	}
	return ""
}

func configHome() string {
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".config")
	}
	return ""
}

// MakePrivate makes a folder and those that are missing above it, each for this user alone.
func MakePrivate(path string) error { return os.MkdirAll(path, 0o700) }
