// Package printed holds the JSON documents that commands print or pass to a notify command, and that nothing stores.
package printed

import "delegate/contracts"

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
	ID        string            `json:"id"`
	State     contracts.State   `json:"state"`
	Status    *contracts.Status `json:"status"`
	Accepted  bool              `json:"accepted"`
	Shortfall *string           `json:"shortfall"`
	Summary   string            `json:"summary"`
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

// Serving is what `ui --json` prints once it listens.
type Serving struct {
	URL string `json:"url"`
}
