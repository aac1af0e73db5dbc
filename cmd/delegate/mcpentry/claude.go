package mcpentry

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// installInClaude leaves the writing to Claude Code, whose sessions all write that file.
func installInClaude(ctx context.Context, self string, o Options) (entry printed.MCPEntry, err error) {
	if len(o.Env) > 0 {
		return entry, contracts.Refusef("--env is for codex; Claude Code passes on its whole environment, so leave it out")
	}
	if o.Approve {
		return entry, contracts.Refusef("--approve is for codex; in Claude Code, allow mcp__delegate with /permissions")
	}
	server := append([]string{self}, o.arguments(nil)...)
	add := append([]string{"mcp", "add", "--scope", "user", "delegate", "--"}, server...)
	entry.Client, entry.Text = "claude", "claude"
	for _, word := range add {
		entry.Text += " " + plaintext.ShellWord(word)
	}
	entry.Text += "\n"
	entry.File, err = settingsFile("CLAUDE_CONFIG_DIR", "", ".claude.json")
	if err != nil || o.Print {
		return entry, err
	}
	if had := claudeServer(entry.File); slices.Equal(had, server) {
		return entry, nil
	} else if had != nil {
		return entry, contracts.Refusef("%s has another entry named delegate, which was left as it is; "+
			"to replace it, first run `claude mcp remove --scope user delegate`", entry.File)
	}
	harness, _ := adapters.Lookup("claude")
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd, err := supervisor.CLICommand(ctx, harness, add...)
	if err != nil {
		return entry, err
	}
	cmd.WaitDelay = time.Second
	if said, err := cmd.CombinedOutput(); err != nil {
		return entry, contracts.Refusef("`%s` failed (%v): %s; mend that, and try again",
			strings.TrimSpace(entry.Text), err, plaintext.OneLine(string(said), 500))
	}
	entry.Changed = true
	return entry, nil
}

// claudeServer returns the command line of the entry that is there, or nil.
func claudeServer(file string) []string {
	settings, _ := os.ReadFile(file) // Claude Code says what is wrong with it.
	had := gjson.GetBytes(settings, "mcpServers.delegate")
	if !had.Exists() {
		return nil
	}
	words := []string{had.Get("command").Str}
	for _, arg := range had.Get("args").Array() {
		words = append(words, arg.Str)
	}
	return words
}
