package main

import (
	"cmp"

	"github.com/spf13/pflag"

	"delegate/contracts"
	"delegate/supervisor"
)

func steerCommand(flags *pflag.FlagSet) func(*call) error {
	rewind := flags.Bool("rewind", false, "first set aside what the interrupted attempt changed")
	return withService(func(c *call, service *supervisor.Service) error {
		c.careful.Store(true)
		steered, err := service.Steer(c.ctx, c.args[0], c.args[1], *rewind)
		if err != nil && !mayHaveStarted(steered.Run) {
			return err
		}
		c.warn(contracts.Value(steered.Run).Warnings)
		c.warn(contracts.Value(steered.Flow).Warnings)
		return cmp.Or(err, printJSON(c, steered))
	})
}
