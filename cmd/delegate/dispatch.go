package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/cli"
	"delegate/contracts"
	"delegate/supervisor"
)

// table binds the commands to a call.
func (c *call) table() (table cli.Table) {
	for _, s := range sections() {
		for _, cmd := range s.commands {
			table = append(table, cli.Command{
				Section: s.title, Name: cmd.name, Args: cmd.args, Summary: cmd.summary, Example: cmd.example,
				OnlyReads: slices.Contains(onlyRead, cmd.name),
				Bind:      func() (*pflag.FlagSet, func() error) { return c.bind(cmd) },
			})
		}
	}
	return table
}

// commands is the table for looking at: its flags are bound to no call that is running.
func commands() cli.Table { return (&call{}).table() }

func (c *call) bind(cmd command) (*pflag.FlagSet, func() error) {
	flags := pflag.NewFlagSet(cmd.name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	do := cmd.setup(flags)
	flags.BoolVar(&c.json, "json", false, "print JSON")
	return flags, func() error { return do(c) }
}

// dispatch runs a command, and again if a config stopped it and has then been trusted.
func dispatch(c *call, args []string) error {
	err := runOnce(c, args)
	untrusted, stopped := errors.AsType[*supervisor.UntrustedConfig](err)
	if !stopped {
		return err
	}
	if err := c.offerTrust(untrusted); err != nil {
		return err
	}
	return runOnce(c, args)
}

func runOnce(c *call, args []string) error {
	switch {
	case len(args) == 0:
		_ = commands().Help(c.stderr, nil, false) // The refusal says enough.
		return contracts.Refusef("give a command")
	case args[0] == cli.CompleteCommand:
		return c.write([]byte(commands().Complete(args[1:])))
	case args[0] == "--help" || args[0] == "-h":
		args[0] = "help"
	case args[0] == "--version":
		args[0] = "version"
	case len(args) == 2 && (args[1] == "--help" || args[1] == "-h"):
		args = []string{"help", args[0]}
	}
	leadingJSON := args[0] == "--json" && len(args) > 1
	if leadingJSON {
		args = args[1:]
	}
	cmd, args, err := c.table().Find(args)
	if err != nil {
		return err
	}
	flags, do := cmd.Bind()
	if err := flags.ParseAll(args, setWithHome(flags)); errors.Is(err, pflag.ErrHelp) {
		return cmd.Help(c.stdout)
	} else if err != nil {
		return cli.FlagError(cmd, flags, err)
	}
	if err := checkValues(flags, args); err != nil {
		return err
	}
	c.args, c.json = flags.Args(), c.json || leadingJSON
	if err := cmd.CheckArgs(c.args); err != nil {
		return err
	}
	if strings.Contains(cmd.Args, "PLAN") && len(c.args) > 0 {
		c.args[0] = withHome(c.args[0])
	}
	if err := c.resolveIDs(cmd, flags); err != nil {
		return err
	}
	return do()
}

// checkValues catches a variable that was empty in the caller's shell. Unquoted,
// it lets a flag swallow the next one, which may be --sandbox; quoted, it would
// pass for a flag that was not given.
func checkValues(flags *pflag.FlagSet, args []string) (err error) {
	for i := 0; i+1 < len(args) && args[i] != "--"; i++ {
		flag := cli.FlagNamed(flags, args[i])
		if flag == nil || flag.NoOptDefVal != "" {
			continue
		}
		i++
		if cli.FlagNamed(flags, args[i]) != nil && strings.HasPrefix(args[i], "--") && !slices.Contains(takeFlags, flag.Name) {
			return contracts.Refusef(
				"--%s has no value, for %s is a flag; write --%[1]s=%[2]s if that is the text that you mean", flag.Name, args[i])
		}
	}
	flags.Visit(func(flag *pflag.Flag) {
		// A flag that stands for a plan's key does not show its value.
		if slices.Contains(neverEmpty, flag.Name) && flag.Value.String() == "" && flag.Value.Type() != "func" {
			err = contracts.Refusef("--%s is empty; give it a value, or leave it out", flag.Name)
		}
	})
	return err
}

var (
	// takeFlags are the flags whose values may be any text, or another program's words.
	takeFlags  = []string{"task", "prompt", "subject", "body", "question", "harness-arg", "harness-args", "argv"}
	neverEmpty = []string{"cwd", "resume", "space-name", "base", "flow", "task-id", "retry-of", "against", "to", "on", "agent",
		"backlog", "until", "on-limit"}
)
