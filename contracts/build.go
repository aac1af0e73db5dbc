package contracts

import (
	"runtime/debug"
)

// DriverContract names the command-line interface.
const DriverContract = "delegate-task.driver.v1"

// Version and Commit are set by the Makefile.
var Version, Commit string

// Build is what `version --json` prints.
type Build struct {
	Version string  `json:"version"`
	Commit  *string `json:"commit"`
}

// ThisBuild describes the running binary, however it was built.
func ThisBuild() Build {
	build := Build{Version: Version, Commit: OrNull(Commit)}
	if build.Version == "" {
		build.Version = "dev"
	}
	if info, ok := debug.ReadBuildInfo(); ok && build.Commit == nil {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				build.Commit = new(setting.Value[:min(len(setting.Value), 12)])
			}
		}
	}
	return build
}
