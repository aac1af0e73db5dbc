package main

import (
	"os"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/dashboard"
	"delegate/contracts"
	"delegate/supervisor"
)

func watchCommand(flags *pflag.FlagSet) func(*call) error {
	all := flags.Bool("all", false, "show every repository's runs and flows")
	return withService(func(c *call, service *supervisor.Service) error {
		if c.stdout.Terminal && !c.json && os.Getenv("TERM") != "dumb" {
			// However it ends, the terminal must be put back.
			c.careful.Store(true)
			return dashboard.Run(c.ctx, service, c.stdout, *all)
		}
		rows, err := service.Overview(*all).Refresh()
		if err != nil {
			return err
		} else if !c.json {
			return c.write([]byte(dashboard.Table(rows)))
		}
		watched := make([]contracts.Watched, len(rows))
		for i, row := range rows {
			watched[i] = row.Watched
		}
		return printJSON(c, watched)
	})
}
