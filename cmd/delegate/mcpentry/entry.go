// Package mcpentry adds delegate's MCP server to the settings of a calling agent.
package mcpentry

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
)

// Options are the flags of `mcp install`.
type Options struct {
	Print, SandboxOnly, Approve bool
	// MaxWait is zero if it was not given.
	MaxWait time.Duration
	// Env are the variables that the user names, and Ours those that delegate reads.
	Env, Ours []string
}

// Install writes a client's entry, or only returns it.
func Install(ctx context.Context, client string, o Options) (printed.MCPEntry, error) {
	for _, name := range o.Env {
		if !isName(name) {
			// What follows an equals sign may be a secret.
			name, _, _ = strings.Cut(name, "=")
			return printed.MCPEntry{}, contracts.Refusef("--env takes a variable's name alone, and no value is stored; correct %q",
				plaintext.Cut(name, 60))
		}
	}
	self, err := selfPath()
	if err != nil {
		return printed.MCPEntry{}, err
	}
	switch client {
	case "claude":
		return installInClaude(ctx, self, o)
	case "codex":
		return installInCodex(self, o)
	}
	return printed.MCPEntry{}, contracts.Refusef("there is no entry for %q; give claude or codex, or have that client run `delegate mcp`",
		plaintext.Cut(client, 60))
}

func isName(name string) bool { return plaintext.Alphanumeric(name, "_") }

// selfPath is absolute, for a client may lack the user's PATH. It prefers the name
// on that PATH, which stays when an upgrade moves the file behind it.
func selfPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, missing := exec.LookPath("delegate"); missing == nil {
		if disk.RealPath(onPath) == disk.RealPath(self) {
			return onPath, nil
		}
	}
	return self, nil
}

// arguments adds to those that an entry has. None is taken away, so a read-only server stays so.
func (o Options) arguments(had []string) []string {
	args := slices.Clone(had)
	if len(args) == 0 {
		args = []string{"mcp"}
	}
	if o.SandboxOnly && !slices.Contains(args, "--sandbox-only") {
		args = append(args, "--sandbox-only")
	}
	if o.MaxWait > 0 {
		// Of several, the last one counts.
		args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--max-wait=") })
		args = append(args, "--max-wait="+o.MaxWait.String())
	}
	return args
}

// settingsFile is in the folder that a variable names, or else below HOME.
func settingsFile(variable, underHome, name string) (string, error) {
	dir := os.Getenv(variable)
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", contracts.Refusef("the client's settings cannot be found; set HOME or %s", variable)
		}
		dir = filepath.Join(home, underHome)
	}
	return filepath.Abs(filepath.Join(dir, name))
}
