package main

import (
	"cmp"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/cli"
	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor"
)

func doctorCommand(flags *pflag.FlagSet) func(*call) error {
	host := flags.String("on", "", "examine `HOST` instead, and the connection to it")
	return func(c *call) (err error) {
		// The probes have process groups of their own, which Ctrl-C does not reach.
		c.careful.Store(true)
		var report printed.Doctor
		if *host == "" {
			report = supervisor.Doctor(c.ctx)
		} else {
			report, err = supervisor.DoctorOn(c.ctx, *host)
		}
		if c.ctx.Err() != nil {
			return exit(contracts.ExitInterrupted)
		} else if err != nil && (report.Remote == nil || len(report.Remote.Cluster) == 0) {
			return err
		}
		// A cluster's report has the check that failed.
		return cmp.Or(show(c, report, view.Doctor), exit(contracts.ExitCode(err)))
	}
}

func initCommand(*pflag.FlagSet) func(*call) error {
	return func(c *call) error {
		// As for doctor, whose probes it uses.
		c.careful.Store(true)
		report, err := supervisor.Init(c.ctx)
		if c.ctx.Err() != nil {
			return exit(contracts.ExitInterrupted)
		} else if err != nil {
			return err
		}
		return show(c, report, view.Initialized)
	}
}

func versionCommand(*pflag.FlagSet) func(*call) error {
	return func(c *call) error { return show(c, contracts.ThisBuild(), view.Version) }
}

func helpCommand(flags *pflag.FlagSet) func(*call) error {
	all := flags.Bool("all", false, "list every command, and not only the daily ones")
	return func(c *call) error { return commands().Help(c.stdout, c.args, *all) }
}

func contractCommand(*pflag.FlagSet) func(*call) error {
	return func(c *call) error { return printJSON(c, commands().Contract()) }
}

func completionCommand(*pflag.FlagSet) func(*call) error {
	return func(c *call) error {
		script, err := cli.Script(c.args[0])
		if err != nil {
			return err
		}
		return show(c, script, func(view.Style, string) string { return script })
	}
}
