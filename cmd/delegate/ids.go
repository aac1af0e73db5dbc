package main

import (
	"github.com/spf13/pflag"

	"delegate/cmd/delegate/cli"
	"delegate/journal"
	"delegate/supervisor"
)

// resolveIDs puts full ids in place of short ones, so that no command meets those.
func (c *call) resolveIDs(cmd cli.Command, flags *pflag.FlagSet) (err error) {
	resolve := func(kind supervisor.IDKind, id string) (string, error) {
		if short, _ := journal.SplitItem(id); kind == "" || id != supervisor.Last && !journal.IsSuffix(short) {
			return id, nil
		}
		service, err := supervisor.Open()
		if err != nil {
			return "", err
		}
		return service.ResolveAs(kind, id, cmd.OnlyReads)
	}
	for i := range c.args {
		if c.args[i], err = resolve(cmd.ArgKind(i), c.args[i]); err != nil {
			return err
		}
	}
	flags.Visit(func(flag *pflag.Flag) {
		given := flag.Value.String()
		id, refusal := resolve(cli.FlagKind(flag), given)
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
