package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/progress"
	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor"
)

func runCommand(flags *pflag.FlagSet) func(*call) error {
	var o startOptions
	var format resultFormat
	o.declare(flags)
	format.declare(flags)
	return withService(func(c *call, service *supervisor.Service) error {
		if err := format.check(c); err != nil {
			return err
		}
		started, err := o.start(c, service)
		if mayHaveStarted(started) {
			started.Warnings = append(started.Warnings, "no reply came from "+started.Host+"; trying again until one does")
		} else if err != nil {
			return err
		}
		c.notify("%s", started.RunID)
		c.warn(started.Warnings)
		err = awaitAndPrint(c, service, started.RunID, &format)
		// A quick agent can remove the folder before we have opened it.
		if folder := journal.Folder(started.RunDir); contracts.Is[contracts.BadInput](err) && !folder.Has(journal.MetaFile) {
			return folder.ErrRemoved("the tree where it worked")
		}
		return err
	})
}

// awaitAndPrint waits for what was just started and prints its result. Ctrl-C
// cancels it; other signals end only this process.
func awaitAndPrint(c *call, service *supervisor.Service, id string, format *resultFormat) error {
	outcome, err := follow(c, service, id)
	interrupted := c.ctx.Err() != nil
	if interrupted {
		c.notify("cancelling %s", id)
		ctx := context.WithoutCancel(c.ctx)
		if _, err = service.Cancel(ctx, id); err == nil {
			outcome, err = service.CollectLatest(ctx, id, 0)
		}
	}
	if outcome != nil {
		err = cmp.Or(format.print(c, service, id, outcome), err)
	}
	switch {
	case err != nil:
		return err
	case interrupted:
		return exit(contracts.ExitInterrupted)
	case outcome.Shortfall != "":
		return contracts.Errorf[contracts.Rejected]("%s is not accepted: %s", id, outcome.Shortfall)
	}
	return nil
}

// follow waits for a result and shows progress meanwhile.
func follow(c *call, service *supervisor.Service, id string) (*supervisor.Outcome, error) {
	if items := progress.Of(c.stderr, service, id); items != nil {
		return items.Await(c.ctx, service, id)
	}
	if journal.IsFlow(id) {
		return service.CollectFlow(c.ctx, id, supervisor.Forever, func(t contracts.TaskReport) {
			fmt.Fprintln(c.stderr, view.TaskProgress(c.stderr.Style, t))
		})
	}
	if c.stderr.Terminal {
		stop := view.Repeat(100*time.Millisecond, time.Second, func(time.Duration) {
			if standing, err := service.Offline().Status(c.ctx, service.AfterSteers(id)); err == nil {
				c.stderr.Redraw(view.Seconds(standing.Run.ElapsedS) + "  " + cmp.Or(status.Activity(standing.Run), "working"))
			}
		})
		defer c.stderr.Redraw("")
		defer stop()
	}
	return service.Collect(c.ctx, id, supervisor.Forever)
}
