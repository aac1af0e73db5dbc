package main

import (
	"bufio"
	"context"
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/supervisor"
)

func diffCommand(flags *pflag.FlagSet) func(*call) error {
	stat := flags.Bool("stat", false, "print a summary of the patch")
	var o supervisor.DiffOptions
	flags.BoolVar(&o.Tests, "tests", false, "show only the test side")
	flags.BoolVar(&o.Attempt, "attempt", false, "show that one run's change alone, though the work has gone on")
	flags.BoolVar(&o.Cumulative, "cumulative", false, "show what apply would bring, with the earlier runs of its space")
	return withService(func(c *call, service *supervisor.Service) error {
		set, err := service.Changes(c.ctx, c.args[0], o)
		if err != nil {
			return err
		}
		c.warn(set.Warnings)
		c.warn(set.Gaps)
		// Into a pipe or a file a patch goes byte for byte, or git could not apply it.
		if !c.json && !*stat && !c.stdout.Terminal {
			out := bufio.NewWriter(c.stdout)
			if err := set.WritePatch(c.ctx, out); err != nil {
				return err
			}
			return out.Flush()
		}
		patch, _, err := set.Text(c.ctx, c.args[0], *stat, 0)
		if err != nil {
			return err
		}
		return show(c, patch, view.Patch)
	})
}

func applyCommand(flags *pflag.FlagSet) func(*call) error {
	var o supervisor.ApplyOptions
	flags.BoolVar(&o.Check, "check", false, "say what would happen, and write nothing")
	flags.BoolVar(&o.Force, "force", false, "apply what would be refused or held back; with --revert, overrule conflicts")
	flags.BoolVar(&o.AllowTestChanges, "allow-test-changes", false, "accept work that failed only the original tests")
	flags.BoolVar(&o.Undo, "undo", false, "take back an apply that was killed half-way")
	flags.BoolVar(&o.Revert, "revert", false, "put back what its apply replaced, keeping your later edits")
	flags.StringVar(&o.Cwd, "cwd", "", "write to the checkout that holds `DIR` (default: the one that the work came from)")
	return withService(func(c *call, service *supervisor.Service) error {
		c.catchSignals()
		applied, err := service.Apply(c.ctx, c.args[0], o)
		if applied == nil && errors.Is(err, context.Canceled) {
			return exit(contracts.ExitInterrupted)
		} else if applied == nil {
			return err
		}
		c.warn(slices.Concat(applied.Warnings, applied.Gaps))
		// The exit code says what became of the files, even if nobody is left to read.
		if unshown := show(c, applied, view.Applied); unshown != nil {
			c.notify("warning: %v", unshown)
		}
		return err
	})
}

func spaceListCommand(flags *pflag.FlagSet) func(*call) error {
	all := flags.Bool("all", false, "list the spaces of every repository")
	return prints(view.Spaces, func(c *call, _ *supervisor.Service) ([]contracts.ListedSpace, error) {
		return supervisor.Spaces(c.ctx, *all)
	})
}

func spaceRetainCommand(flags *pflag.FlagSet) func(*call) error {
	off := flags.Bool("off", false, "let it be pruned again")
	return prints(view.Retained, func(c *call, _ *supervisor.Service) (contracts.ListedSpace, error) {
		return supervisor.RetainSpace(c.ctx, c.args[0], !*off)
	})
}

func spaceReleaseCommand(flags *pflag.FlagSet) func(*call) error {
	force := flags.Bool("force", false, "remove it whatever it holds, and say what was given up")
	return prints(view.Released, func(c *call, _ *supervisor.Service) (supervisor.ReleasedSpace, error) {
		return supervisor.ReleaseSpace(c.ctx, c.args[0], *force)
	})
}
