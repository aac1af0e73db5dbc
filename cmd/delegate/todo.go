package main

import (
	"errors"
	"os"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/console"
	"delegate/cmd/delegate/view"
	"delegate/cmd/delegate/walk"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor"
)

func todoCommand(flags *pflag.FlagSet) func(*call) error {
	all := flags.Bool("all", false, "show the work of every repository")
	return withService(func(c *call, service *supervisor.Service) error {
		list, err := service.Todo(c.ctx, *all)
		if err != nil {
			return err
		}
		return show(c, list, func(style view.Style, list *printed.Todo) string {
			return view.Todo(style, list, c.stdout.Height(), *all)
		})
	})
}

func discardCommand(flags *pflag.FlagSet) func(*call) error {
	force := flags.Bool("force", false, "also give up what its space holds that is in no patch")
	return withService(func(c *call, service *supervisor.Service) error {
		// A mistyped id is found before anything is given up.
		pieces, err := service.Pieces(c.ctx, c.args...)
		if err != nil {
			return err
		}
		all, refusals := service.DiscardAll(c.ctx, pieces, *force)
		for _, done := range all {
			c.warn(done.Warnings)
		}
		err = show(c, all, view.Discarded)
		return errors.Join(refusals, err)
	})
}

// walk prepares a command that talks with a person. However it ends, the terminal must be put back.
func (c *call) walk(service *supervisor.Service) *walk.Walk {
	c.catchSignals()
	return &walk.Walk{Service: service, Style: c.stdout.Style, Console: c.console()}
}

func (c *call) console() console.Console {
	return console.Console{In: os.Stdin, Out: c.stdout.File, Err: c.stderr.File, Lent: &c.lent}
}

func reviewCommand(*pflag.FlagSet) func(*call) error {
	return withService(func(c *call, service *supervisor.Service) error {
		if c.json {
			return contracts.Refusef("review is for a person; `delegate todo --json` and `delegate diff ID --json` give the same as JSON")
		}
		ids, err := walk.Waiting(c.ctx, service, c.args)
		if err != nil {
			return err
		}
		return c.walk(service).Run(c.ctx, ids)
	})
}

func shellCommand(flags *pflag.FlagSet) func(*call) error {
	agent := flags.Bool("agent", false, "open the session in the agent's own CLI, and not a shell")
	return prints(view.Visited, func(c *call, service *supervisor.Service) (*printed.Visited, error) {
		pieces, err := service.Pieces(c.ctx, c.args[0])
		if err != nil {
			return nil, err
		} else if len(pieces) > 1 {
			return nil, contracts.Refusef("%s has %d items; name one, such as %s", c.args[0], len(pieces), pieces[0].ShortID)
		}
		return c.walk(service).Shell(c.ctx, pieces[0], *agent)
	})
}
