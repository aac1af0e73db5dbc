//go:build live

package live

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
)

// A recording is what adapters/replay_test.go needs beside a stream.
type recording struct {
	Version  int    `json:"version"`
	CLI      string `json:"cli_version"`
	ExitCode *int   `json:"exit_code"`
	Stderr   string `json:"stderr,omitempty"`
	// Metrics is what Copilot wrote to its usage file.
	Metrics json.RawMessage `json:"metrics,omitempty"`
	// Resumes names the recording of the run that this one continues.
	Resumes string `json:"resumes,omitempty"`

	// The rest is what the test scripted, and so what a parser must find.
	Outcome contracts.Status      `json:"outcome"`
	Kind    contracts.FailureKind `json:"failure_kind,omitempty"`
	Answer  string                `json:"answer,omitempty"`
	Served  *contracts.Tokens     `json:"served,omitempty"`
}

// record saves a run that has passed its test, when RECORD=1.
func (r *rig) record(name string, result contracts.Result, rec recording) {
	if os.Getenv("RECORD") != "1" || r.Failed() {
		return
	}
	rec.Version, rec.CLI, rec.ExitCode = 1, harness(r, result.Harness).Tested, result.ExitCode
	if rec.Outcome != contracts.Successful {
		rec.Stderr = r.anonymous(r.read(result.Artifacts.Stderr))
	}
	if result.Harness == "copilot" && string(result.UsageRaw) != "null" {
		rec.Metrics = result.UsageRaw
	}
	var stream strings.Builder
	for line := range strings.Lines(r.read(result.Artifacts.Stdout)) {
		if json.Valid([]byte(line)) {
			line = withoutVendorText([]byte(strings.TrimSpace(line))) + "\n"
		}
		stream.WriteString(r.anonymous(line))
	}
	var facts bytes.Buffer
	encoder := json.NewEncoder(&facts)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	r.must(encoder.Encode(rec))
	base := filepath.Join("../../adapters/testdata", result.Harness, name)
	r.write(base+".jsonl", stream.String())
	r.write(base+".json", facts.String())
}

// anonymous replaces this machine's paths, also where a CLI has made a name of one.
func (r *rig) anonymous(text string) string {
	dashed := strings.NewReplacer("/", "-", ".", "-", "_", "-").Replace(r.root)
	cache := filepath.Dir(os.Getenv("LIVE_WORK"))
	return strings.NewReplacer(r.root, "", r.root[1:]+"/", "", dashed, "", cache, "/opt").Replace(text)
}

// vendorKeys hold system prompts and the lists and descriptions of tools and skills.
var vendorKeys = []string{
	"sections", "tools", "toolsAdded", "skills", "slash_commands", "terminal_slash_commands", "agents", "plugins",
	"capabilities", "transformedContent", "toolTelemetry",
}

// withoutVendorText drops vendorKeys at any depth and keeps the order of the rest.
func withoutVendorText(raw json.RawMessage) string {
	if raw[0] != '{' && raw[0] != '[' {
		return string(raw)
	}
	var kept []string
	d := json.NewDecoder(bytes.NewReader(raw))
	for _, _ = d.Token(); d.More(); { // The caller has validated raw.
		key, label := "", ""
		if raw[0] == '{' {
			token, _ := d.Token()
			key, _ = token.(string)
			quoted, _ := json.Marshal(key)
			label = string(quoted) + ":"
		}
		var member json.RawMessage
		if d.Decode(&member) == nil && !slices.Contains(vendorKeys, key) {
			kept = append(kept, label+withoutVendorText(member))
		}
	}
	return string(raw[0]) + strings.Join(kept, ",") + string(raw[len(raw)-1])
}
