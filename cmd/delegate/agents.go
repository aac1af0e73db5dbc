package main

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/mcpentry"
	"delegate/cmd/delegate/mcpserver"
	"delegate/cmd/delegate/skill"
	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// agentSection has the commands that plug delegate into a calling agent.
func agentSection() section {
	return section{"For agents", []command{
		{"mcp install", "CLIENT", "Add the MCP server to claude or codex", "delegate mcp install codex --print", mcpInstallCommand},
		{"mcp", "", "Serve MCP over stdio", "delegate mcp --sandbox-only", mcpCommand},
		{"skill install", "", "Install a guide for a calling agent, as a SKILL.md folder",
			"delegate skill install --dir .claude/skills", skillInstallCommand},
		{"skill", "", "Print that guide", "delegate skill --full", skillCommand},
	}}
}

// serverFlags are the flags of `mcp` that `mcp install` puts in an entry.
type serverFlags struct {
	sandboxOnly bool
	maxWait     *contracts.Seconds
}

func (f *serverFlags) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&f.sandboxOnly, "sandbox-only", false,
		"allow only read-only agent runs: no exec, checks, setup, extra arguments or apply")
	timeFlag(flags, &f.maxWait, "max-wait", "let one call wait this long at most, to stay inside the client's timeout (default 50s)")
}

func (f *serverFlags) check() error {
	if f.maxWait != nil && *f.maxWait == 0 {
		return contracts.Refusef("--max-wait is 0, so no call could wait; give a time such as 50s")
	}
	return nil
}

func mcpInstallCommand(flags *pflag.FlagSet) func(*call) error {
	var server serverFlags
	var o mcpentry.Options
	flags.BoolVar(&o.Print, "print", false, "print the entry, and change nothing")
	server.declare(flags)
	flags.StringArrayVar(&o.Env, "env", nil, "have Codex pass on the variable `NAME` too (repeatable)")
	flags.BoolVar(&o.Approve, "approve", false, "let Codex call the tools without asking, as codex exec must; runs are outside its sandbox")
	return func(c *call) error {
		if err := server.check(); err != nil {
			return err
		}
		o.SandboxOnly, o.MaxWait = server.sandboxOnly, seconds(server.maxWait, 0)
		o.Ours = commands().Contract().Env
		entry, err := mcpentry.Install(c.ctx, c.args[0], o)
		if err != nil {
			return err
		}
		return show(c, entry, func(_ view.Style, e printed.MCPEntry) string {
			switch {
			case o.Print:
				return plaintext.Printable(e.Text)
			case e.Changed:
				return plaintext.Printable("wrote delegate's entry in " + e.File + "; restart " + e.Client + " to use it\n")
			}
			return plaintext.Printable(e.File + " has delegate's entry already\n")
		})
	}
}

func mcpCommand(flags *pflag.FlagSet) func(*call) error {
	var server serverFlags
	server.declare(flags)
	envListed := flags.Bool("env-listed", false, "the client's entry lists the variables that runs need; Codex can start none without this")
	return withService(func(c *call, service *supervisor.Service) error {
		if err := server.check(); err != nil {
			return err
		}
		// An apply that is under way must be finished or taken back first.
		c.catchSignals()
		err := mcpserver.Serve(c.ctx, service, mcpserver.Options{
			SandboxOnly: server.sandboxOnly, MaxWait: seconds(server.maxWait, mcpserver.DefaultMaxWait),
			EnvListed: *envListed, Usage: flagUsage,
		})
		// A client ends the server by closing its input, or by a signal.
		if c.ctx.Err() != nil || errors.Is(err, io.EOF) || err != nil && strings.HasSuffix(err.Error(), io.EOF.Error()) {
			return nil
		}
		return err
	})
}

func flagUsage(command, name string) string {
	cmd, _, _ := commands().Find(strings.Fields(command))
	flags, _ := cmd.Bind()
	if flag := flags.Lookup(name); flag != nil {
		_, usage := pflag.UnquoteUsage(flag)
		return usage
	}
	return ""
}

func skillCommand(flags *pflag.FlagSet) func(*call) error {
	full := flags.Bool("full", false, "add flows and coordination")
	return func(c *call) error {
		return show(c, printed.Skill{Text: skill.Text(*full)}, func(_ view.Style, s printed.Skill) string { return s.Text })
	}
}

func skillInstallCommand(flags *pflag.FlagSet) func(*call) error {
	dir := flags.String("dir", "", "make the folder delegate in `DIR` (default ~/.claude/skills)")
	return func(c *call) error {
		installed, err := skill.Install(*dir)
		if err != nil {
			return err
		}
		return show(c, installed, func(_ view.Style, s printed.InstalledSkill) string {
			page := "installed the skill in " + s.Dir + "\n"
			for _, kept := range s.Kept {
				page += "kept the file that was there as " + kept + "\n"
			}
			return plaintext.Printable(page)
		})
	}
}
