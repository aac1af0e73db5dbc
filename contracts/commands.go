package contracts

import (
	"reflect"
	"runtime/debug"
	"strings"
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

// Contract is what `contract` prints: all that a script may rely on.
type Contract struct {
	Contract     string   `json:"contract"`
	ResultSchema string   `json:"result_schema"`
	Commands     []string `json:"commands"`
	StartFlags   []string `json:"start_flags"`
	CollectFlags []string `json:"collect_flags"`
	Env          []string `json:"env"`
	MetaFields   []string `json:"meta_fields"`
	ResultFields []string `json:"result_fields"`
	Harnesses    []string `json:"harnesses"`
	// Flags has every command's flags, and Fields every other document's fields.
	Flags  map[string][]string `json:"flags"`
	Fields map[string][]string `json:"fields"`
	// MCPTools has each tool's arguments.
	MCPTools  map[string][]string `json:"mcp_tools"`
	ExitCodes map[string]int      `json:"exit_codes"`
}

// Waited is one element of `wait --json`. Shortfall says why a finished run is
// not accepted.
type Waited struct {
	ID        string  `json:"id"`
	State     State   `json:"state"`
	Status    *Status `json:"status"`
	Accepted  bool    `json:"accepted"`
	Shortfall *string `json:"shortfall"`
	Summary   string  `json:"summary"`
	// Headline is the sentence that opens its page, once it has ended.
	Headline *string `json:"headline"`
	// ExitCode is what `wait` would exit with for this one alone.
	ExitCode int `json:"exit_code"`
}

// Skill is what `skill --json` prints.
type Skill struct {
	Text string `json:"text"`
}

// InstalledSkill is what `skill install --json` prints. Kept names where the
// files that it replaced are now.
type InstalledSkill struct {
	Dir  string   `json:"dir"`
	Kept []string `json:"kept"`
}

// MCPEntry is what `mcp install --json` prints.
type MCPEntry struct {
	Client string `json:"client"`
	// File is where the client keeps the entry.
	File string `json:"file"`
	// Text is the entry as a person would add it: a command for Claude Code, a table for Codex.
	Text string `json:"text"`
	// Changed is false if the entry was only printed, or was there already.
	Changed bool `json:"changed"`
}

// Keys lists the JSON keys of a struct type, in order.
func Keys[T any]() []string {
	var keys []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}
