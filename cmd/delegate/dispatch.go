package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// find returns the command that args begin with, and the rest of them.
func find(args []string) (command, []string, error) {
	var names, group []string
	for _, cmd := range commands() {
		words := strings.Fields(cmd.name)
		if len(args) >= len(words) && slices.Equal(args[:len(words)], words) {
			return cmd, args[len(words):], nil
		}
		names = append(names, words[0])
		if words[0] == args[0] {
			group = append(group, words[1])
		}
	}
	if len(group) > 0 {
		return command{}, nil, contracts.Refusef("`delegate %s` takes one of: %s; see `delegate help %[1]s`",
			args[0], strings.Join(group, ", "))
	}
	if near := plaintext.Nearest(args[0], names); near != "" {
		return command{}, nil, contracts.Refusef("unknown command %q; did you mean %s?", args[0], near)
	}
	return command{}, nil, contracts.Refusef("unknown command %q; `delegate help` lists them", plaintext.Cut(args[0], 60))
}

// flags returns a command's flags, and the function that they are bound to.
func (cmd command) flags(c *call) (*pflag.FlagSet, func(*call) error) {
	flags := pflag.NewFlagSet(cmd.name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	do := cmd.setup(flags)
	flags.BoolVar(&c.json, "json", false, "print JSON")
	return flags, do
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
		_ = printOverview(c.stderr, "") // The refusal says enough.
		return contracts.Refusef("give a command")
	case args[0] == completeCommand:
		return complete(c, args[1:])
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
	cmd, args, err := find(args)
	if err != nil {
		return err
	}
	flags, do := cmd.flags(c)
	if err := flags.Parse(args); errors.Is(err, pflag.ErrHelp) {
		return printHelp(c.stdout, cmd)
	} else if err != nil {
		return flagError(cmd, flags, err)
	}
	if err := checkValues(flags, args); err != nil {
		return err
	}
	c.args, c.json = flags.Args(), c.json || leadingJSON
	if err := cmd.checkArgs(c.args); err != nil {
		return err
	}
	if err := cmd.resolveIDs(c, flags); err != nil {
		return err
	}
	return do(c)
}

func (cmd command) checkArgs(args []string) error {
	required, _, _ := strings.Cut(cmd.args, "[")
	if least := strings.Fields(required); len(args) < len(least) {
		return contracts.Refusef("%s needs %s, as in `%s`", cmd.name, strings.TrimSuffix(least[len(args)], "…"), cmd.example)
	}
	if most := len(strings.Fields(cmd.args)); len(args) > most && !strings.Contains(cmd.args, "…") {
		return contracts.Refusef("unexpected argument %q; see `delegate help %s`", plaintext.Cut(args[most], 60), cmd.name)
	}
	return nil
}

func flagError(cmd command, flags *pflag.FlagSet, err error) error {
	var unknown *pflag.NotExistError
	var invalid *pflag.InvalidValueError
	switch {
	case errors.As(err, &unknown) && unknown.GetSpecifiedShortnames() == "":
		name := "--" + plaintext.OneLine(unknown.GetSpecifiedName(), 60)
		if near := plaintext.Nearest(name, flagNames(flags)); near != "" {
			return contracts.Refusef("unknown flag %s; did you mean %s?", name, near)
		}
	case errors.As(err, &invalid):
		wanted := map[string]string{"int": "a whole number", "bool": "true or false"}[invalid.GetFlag().Value.Type()]
		if wanted == "" {
			wanted = errors.Unwrap(invalid).Error()
		}
		return contracts.Refusef("--%s is %q; give %s", invalid.GetFlag().Name, plaintext.Cut(invalid.GetValue(), 60), wanted)
	}
	return contracts.Refusef("%s; see `delegate help %s`", plaintext.OneLine(err.Error(), 200), cmd.name)
}

func flagNames(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return names
}

// checkValues catches a variable that was empty in the caller's shell. Unquoted,
// it lets a flag swallow the next one, which may be --sandbox; quoted, it would
// pass for a flag that was not given.
func checkValues(flags *pflag.FlagSet, args []string) (err error) {
	for i := 0; i+1 < len(args) && args[i] != "--"; i++ {
		flag := flagNamed(flags, args[i])
		if flag == nil || flag.NoOptDefVal != "" {
			continue
		}
		i++
		if flagNamed(flags, args[i]) != nil && strings.HasPrefix(args[i], "--") && !slices.Contains(takeFlags, flag.Name) {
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
	neverEmpty = []string{"cwd", "resume", "space-name", "base", "flow", "task-id", "retry-of", "against", "to", "on", "agent"}
)

func flagNamed(flags *pflag.FlagSet, word string) *pflag.Flag {
	if name, long := strings.CutPrefix(word, "--"); long {
		return flags.Lookup(name)
	} else if len(word) == 2 && word[0] == '-' {
		return flags.ShorthandLookup(word[1:])
	}
	return nil
}
