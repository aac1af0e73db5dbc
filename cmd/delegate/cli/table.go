// Package cli has all that is derived from the table of commands: finding one, its help,
// completion, and the contract.
package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// Command is one row of the table.
type Command struct {
	Section, Name, Args, Summary, Example string
	// OnlyReads is set for a command that takes `last` for an id.
	OnlyReads bool
	// Bind returns the command's flags, and the function that they are bound to.
	Bind func() (*pflag.FlagSet, func() error)
}

// Daily is the section that a plain `help` shows. Its commands take the ids that `todo` shows, and so are offered those.
const Daily = "Every day"

// Table has the commands, in the order of the help.
type Table []Command

// Find returns the command that args begin with, and the rest of them.
func (t Table) Find(args []string) (Command, []string, error) {
	var names, group []string
	for _, cmd := range t {
		words := strings.Fields(cmd.Name)
		if len(args) >= len(words) && slices.Equal(args[:len(words)], words) {
			return cmd, args[len(words):], nil
		}
		names = append(names, words[0])
		if words[0] == args[0] {
			group = append(group, words[1])
		}
	}
	if len(group) > 0 {
		return Command{}, nil, contracts.Refusef("`delegate %s` takes one of: %s; see `delegate help %[1]s`",
			args[0], strings.Join(group, ", "))
	}
	if near := plaintext.Nearest(args[0], names); near != "" {
		return Command{}, nil, contracts.Refusef("unknown command %q; did you mean %s?", args[0], near)
	}
	return Command{}, nil, contracts.Refusef("unknown command %q; `delegate help --all` lists them", plaintext.Cut(args[0], 60))
}

// argName is the table's name for a command's argument at a position, or empty.
func (cmd Command) argName(position int) string {
	names := strings.Fields(cmd.Args)
	if position >= len(names) && strings.Contains(cmd.Args, "…") {
		position = len(names) - 1
	} else if position >= len(names) {
		return ""
	}
	return strings.Trim(names[position], "[]…")
}

// ArgKind says what id a command takes at a position, or is empty.
func (cmd Command) ArgKind(position int) supervisor.IDKind {
	return map[string]supervisor.IDKind{"ID": supervisor.AnyID, "FLOW_ID": supervisor.FlowID}[cmd.argName(position)]
}

// FlagKind says what id a flag takes, by the name of its value, or is empty.
func FlagKind(flag *pflag.Flag) supervisor.IDKind {
	switch value, _ := pflag.UnquoteUsage(flag); {
	case value == "FLOW_ID" || flag.Name == "flow":
		return supervisor.FlowID
	case value == "ID":
		return supervisor.RunID
	case value == "WORK_ID":
		return supervisor.AnyID
	}
	return ""
}

// CheckArgs refuses too few or too many arguments.
func (cmd Command) CheckArgs(args []string) error {
	required, _, _ := strings.Cut(cmd.Args, "[")
	if least := strings.Fields(required); len(args) < len(least) {
		return contracts.Refusef("%s needs %s, as in `%s`", cmd.Name, strings.TrimSuffix(least[len(args)], "…"), cmd.Example)
	}
	if most := len(strings.Fields(cmd.Args)); len(args) > most && !strings.Contains(cmd.Args, "…") {
		return contracts.Refusef("unexpected argument %q; see `delegate help %s`", plaintext.Cut(args[most], 60), cmd.Name)
	}
	return nil
}

// FlagError words a failure to parse flags.
func FlagError(cmd Command, flags *pflag.FlagSet, err error) error {
	var unknown *pflag.NotExistError
	var invalid *pflag.InvalidValueError
	switch {
	case errors.As(err, &unknown) && unknown.GetSpecifiedShortnames() == "":
		name := "--" + plaintext.OneLine(unknown.GetSpecifiedName(), 60)
		if near := plaintext.Nearest(name, FlagNames(flags)); near != "" {
			return contracts.Refusef("unknown flag %s; did you mean %s?", name, near)
		}
	case errors.As(err, &invalid):
		wanted := map[string]string{"int": "a whole number", "bool": "true or false"}[invalid.GetFlag().Value.Type()]
		if wanted == "" {
			wanted = errors.Unwrap(invalid).Error()
		}
		return contracts.Refusef("--%s is %q; give %s", invalid.GetFlag().Name, plaintext.Cut(invalid.GetValue(), 60), wanted)
	}
	return contracts.Refusef("%s; see `delegate help %s`", plaintext.OneLine(err.Error(), 200), cmd.Name)
}

// FlagNames lists the long flags.
func FlagNames(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return names
}

// FlagNamed returns the flag that a word is, or nil.
func FlagNamed(flags *pflag.FlagSet, word string) *pflag.Flag {
	if name, long := strings.CutPrefix(word, "--"); long {
		return flags.Lookup(name)
	} else if len(word) == 2 && word[0] == '-' {
		return flags.ShorthandLookup(word[1:])
	}
	return nil
}
