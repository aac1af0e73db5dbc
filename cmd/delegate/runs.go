package main

import (
	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/supervisor"
)

func statusCommand(*pflag.FlagSet) func(*call) error {
	return prints(nil, func(c *call, service *supervisor.Service) (supervisor.Standing, error) {
		return service.Status(c.ctx, c.args[0])
	})
}

func waitCommand(flags *pflag.FlagSet) func(*call) error {
	var timeout *contracts.Seconds
	first := flags.Bool("any", false, "return when the first one ends, and print only that")
	timeFlag(flags, &timeout, "timeout", "give up waiting after `TIME`, with exit 3; the runs go on")
	return withService(func(c *call, service *supervisor.Service) error {
		rows, code, err := service.Wait(c.ctx, c.args, *first, seconds(timeout, supervisor.Forever))
		if err == nil {
			err = show(c, rows, view.Waited)
		}
		if err != nil {
			return err
		}
		if code == contracts.ExitDone || code == contracts.ExitNegative {
			service.PruneAfterWait(c.ctx, c.args)
		}
		return exit(code)
	})
}

func cancelCommand(flags *pflag.FlagSet) func(*call) error {
	force := flags.Bool("force", false, "give up a run whose host does not answer; it may go on there")
	return prints(view.Cancelled, func(c *call, service *supervisor.Service) (supervisor.Standing, error) {
		if *force {
			return service.GiveUp(c.ctx, c.args[0])
		}
		return service.Cancel(c.ctx, c.args[0])
	})
}

func listCommand(flags *pflag.FlagSet) func(*call) error {
	here := flags.Bool("here", false, "list only this repository's runs")
	return prints(view.List, func(c *call, service *supervisor.Service) ([]contracts.Listed, error) {
		rows, err := service.List(*here)
		if err == nil && len(rows) == 0 && !c.json && c.stderr.Terminal {
			c.notify("no runs")
		}
		return rows, err
	})
}

func pruneCommand(flags *pflag.FlagSet) func(*call) error {
	var limits supervisor.Limits
	countFlag(flags, &limits.Keep, "keep", "keep the newest `N` finished runs")
	daysFlag(flags, &limits.Days, "older-than",
		"take only runs that ended over `AGE` ago: days, or a time such as 12h (30 days if no limit is given)")
	yes := flags.Bool("yes", false, "remove them; without this they are only listed")
	return prints(view.Pruned, func(c *call, service *supervisor.Service) (*contracts.Pruned, error) {
		if limits.Keep == nil && limits.Days == nil {
			limits.Days = new(float64(supervisor.DefaultPruneDays))
		}
		return service.Prune(c.ctx, limits, *yes)
	})
}
