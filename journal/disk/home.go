package disk

import (
	"os"
	"path/filepath"
)

func userDir(xdg, standard string) string {
	// The XDG specification has a relative path ignored.
	if dir := os.Getenv(xdg); filepath.IsAbs(dir) {
		return dir
	}
	return standard
}

// StateHome is where this user's programs keep their state, or "".
func StateHome() string { return userDir("XDG_STATE_HOME", stateHome()) }

// ConfigHome is where they keep their settings, or "".
func ConfigHome() string { return userDir("XDG_CONFIG_HOME", configHome()) }
