package main

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"delegate/journal"
	"delegate/supervisor"
)

// argName is the table's name for a command's argument at a position, or empty.
func (cmd command) argName(position int) string {
	names := strings.Fields(cmd.args)
	if position >= len(names) && strings.Contains(cmd.args, "…") {
		position = len(names) - 1
	} else if position >= len(names) {
		return ""
	}
	return strings.Trim(names[position], "[]…")
}

// argKind says what id a command takes at a position, or is empty.
func (cmd command) argKind(position int) supervisor.IDKind {
	return map[string]supervisor.IDKind{"ID": supervisor.AnyID, "FLOW_ID": supervisor.FlowID}[cmd.argName(position)]
}

// flagKind says what id a flag takes, by the name of its value, or is empty.
func flagKind(flag *pflag.Flag) supervisor.IDKind {
	switch value, _ := pflag.UnquoteUsage(flag); {
	case value == "FLOW_ID" || flag.Name == "flow":
		return supervisor.FlowID
	case value == "ID":
		return supervisor.RunID
	}
	return ""
}

// resolveIDs puts full ids in place of short ones, so that no command meets those.
func (cmd command) resolveIDs(c *call, flags *pflag.FlagSet) (err error) {
	resolve := func(kind supervisor.IDKind, id string) (string, error) {
		if kind == "" || id != supervisor.Last && !journal.IsSuffix(id) {
			return id, nil
		}
		service, err := supervisor.Open()
		if err != nil {
			return "", err
		}
		return service.ResolveAs(kind, id, slices.Contains(onlyRead, cmd.name))
	}
	for i := range c.args {
		if c.args[i], err = resolve(cmd.argKind(i), c.args[i]); err != nil {
			return err
		}
	}
	flags.Visit(func(flag *pflag.Flag) {
		given := flag.Value.String()
		id, refusal := resolve(flagKind(flag), given)
		// An address may also be a task's name, such as "facade".
		if flag.Name == "to" {
			id, _ = resolve(supervisor.RunID, given)
		}
		if err == nil && refusal != nil {
			err = refusal
		} else if err == nil && id != "" && id != given {
			err = flag.Value.Set(id)
		}
	})
	return err
}
