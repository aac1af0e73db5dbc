package main

import (
	"bufio"
	"cmp"
	"strings"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/supervisor"
)

func diffCommand(flags *pflag.FlagSet) func(*call) error {
	stat := flags.Bool("stat", false, "print a summary of the patch")
	cumulative := flags.Bool("cumulative", false, "include the earlier runs of its space")
	return withDoor(func(c *call, door *supervisor.Door) error {
		set, err := door.Changes(c.ctx, c.args[0], *cumulative)
		if err != nil {
			return err
		}
		for _, path := range set.Omitted() {
			c.notify("warning: %s changed, and is left out of the patch: it is over 64 MiB or could not be read", path)
		}
		c.warn(set.Gaps)
		// Into a pipe or a file a patch goes byte for byte, or git could not apply it.
		if !c.json && !*stat && !c.stdout.Terminal {
			out := bufio.NewWriter(c.stdout)
			return cmp.Or(set.WritePatch(c.ctx, out), out.Flush())
		}
		write := set.WritePatch
		if *stat {
			write = set.WriteStat
		}
		var text strings.Builder
		if err := write(c.ctx, &text); err != nil {
			return err
		}
		return show(c, contracts.Patch{
			ID: c.args[0], Paths: set.Paths(), Omitted: append([]string{}, set.Omitted()...), Gaps: append([]string{}, set.Gaps...), Text: text.String(),
		}, view.Patch)
	})
}

func applyCommand(flags *pflag.FlagSet) func(*call) error {
	var o supervisor.ApplyOptions
	flags.BoolVar(&o.Check, "check", false, "say what would happen, and write nothing")
	flags.BoolVar(&o.Force, "force", false, "apply work that did not end as successful, or that its flow threw out")
	flags.BoolVar(&o.Undo, "undo", false, "take back an apply that was killed half-way")
	flags.StringVar(&o.Cwd, "cwd", "", "write to the checkout that holds `DIR` (default: the one that the work came from)")
	return withDoor(func(c *call, door *supervisor.Door) error {
		if o.Undo && o.Check {
			return contracts.Refusef("--undo writes and --check does not; drop one")
		}
		c.careful.Store(true)
		applied, err := door.Apply(c.ctx, c.args[0], o)
		if applied == nil && c.ctx.Err() != nil {
			return exit(contracts.ExitInterrupted)
		} else if applied == nil {
			return err
		}
		c.warn(applied.Gaps)
		return cmp.Or(err, show(c, applied, view.Applied))
	})
}

func spaceListCommand(flags *pflag.FlagSet) func(*call) error {
	all := flags.Bool("all", false, "list the spaces of every repository")
	return func(c *call) error {
		spaces, err := supervisor.Spaces(c.ctx, *all)
		if err != nil {
			return err
		}
		return show(c, spaces, view.Spaces)
	}
}

func spaceRetainCommand(flags *pflag.FlagSet) func(*call) error {
	off := flags.Bool("off", false, "let it be pruned again")
	return func(c *call) error {
		space, err := supervisor.RetainSpace(c.ctx, c.args[0], !*off)
		if err != nil {
			return err
		}
		return show(c, space, view.Retained)
	}
}

func spaceReleaseCommand(flags *pflag.FlagSet) func(*call) error {
	force := flags.Bool("force", false, "drop unapplied work and later edits too")
	return func(c *call) error {
		released, err := supervisor.ReleaseSpace(c.ctx, c.args[0], *force)
		if err != nil {
			return err
		}
		return show(c, released, view.Released)
	}
}
