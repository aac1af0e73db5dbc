package main

import (
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/mcpserver"
	"delegate/cmd/delegate/skill"
	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// agentSection has the commands that plug delegate into a calling agent.
func agentSection() section {
	return section{"For agents", []command{
		{"mcp", "", "Serve MCP over stdio", "claude mcp add delegate -- delegate mcp", mcpCommand},
		{"skill install", "", "Install a guide for a calling agent, as a SKILL.md folder",
			"delegate skill install --dir .claude/skills", skillInstallCommand},
		{"skill", "", "Print that guide", "delegate skill --full", skillCommand},
	}}
}

func mcpCommand(flags *pflag.FlagSet) func(*call) error {
	sandboxOnly := flags.Bool("sandbox-only", false, "allow only read-only agent runs: no exec, checks, setup, extra arguments or apply")
	return withService(func(c *call, service *supervisor.Service) error {
		// An apply that is under way must be finished or taken back first.
		c.careful.Store(true)
		c.interruptOn(syscall.SIGTERM, syscall.SIGHUP)
		err := mcpserver.Serve(c.ctx, service, mcpserver.Options{SandboxOnly: *sandboxOnly, Usage: flagUsage})
		// A client ends the server by closing its input, or by a signal.
		if c.ctx.Err() != nil || errors.Is(err, io.EOF) || err != nil && strings.HasSuffix(err.Error(), io.EOF.Error()) {
			return nil
		}
		return err
	})
}

func flagUsage(command, name string) string {
	cmd, _, _ := find(strings.Fields(command))
	flags, _ := cmd.flags(&call{})
	if flag := flags.Lookup(name); flag != nil {
		_, usage := pflag.UnquoteUsage(flag)
		return usage
	}
	return ""
}

func skillCommand(flags *pflag.FlagSet) func(*call) error {
	full := flags.Bool("full", false, "add flows and coordination")
	return func(c *call) error {
		return show(c, contracts.Skill{Text: skill.Text(*full)}, func(_ view.Style, s contracts.Skill) string { return s.Text })
	}
}

func skillInstallCommand(flags *pflag.FlagSet) func(*call) error {
	dir := flags.String("dir", "", "make the folder delegate in `DIR` (default ~/.claude/skills)")
	return func(c *call) error {
		installed, err := skill.Install(*dir)
		if err != nil {
			return err
		}
		return show(c, installed, func(_ view.Style, s contracts.InstalledSkill) string {
			page := "installed the skill in " + s.Dir + "\n"
			for _, kept := range s.Kept {
				page += "kept the file that was there as " + kept + "\n"
			}
			return plaintext.Printable(page)
		})
	}
}
