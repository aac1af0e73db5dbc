package main

import (
	"github.com/spf13/pflag"

	"delegate/cmd/delegate/ui"
	"delegate/cmd/delegate/view"
	"delegate/contracts/printed"
	"delegate/supervisor"
)

func uiCommand(flags *pflag.FlagSet) func(*call) error {
	var port *int
	noOpen := flags.Bool("no-open", false, "print the address, and start no browser")
	countFlag(flags, &port, "port", "listen on port `N` of loopback; 0 is any (default 7341, or any if that is taken)")
	return withService(func(c *call, service *supervisor.Service) error {
		server, err := ui.Listen(service, port)
		if err != nil {
			return err
		}
		c.catchSignals()
		err = show(c, printed.Serving{URL: server.URL()}, func(_ view.Style, s printed.Serving) string { return s.URL + "\n" })
		if err != nil {
			return err
		}
		if !c.json {
			c.notify("serving until Ctrl-C, which stops no work")
		}
		if !*noOpen {
			failed := func(err error) { c.notify("no browser was opened (%v); open that address yourself", err) }
			go ui.OpenBrowser(server.OneTimeURL(), failed)
		}
		return server.Serve(c.ctx, func() { c.notify("finishing what the page began") })
	})
}
