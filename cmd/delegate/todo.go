package main

import (
	"errors"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/supervisor"
)

func todoCommand(flags *pflag.FlagSet) func(*call) error {
	all := flags.Bool("all", false, "show the work of every repository")
	return withService(func(c *call, service *supervisor.Service) error {
		list, err := service.Todo(c.ctx, *all)
		if err != nil {
			return err
		}
		return show(c, list, func(style view.Style, list *contracts.Todo) string {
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
