package main

import (
	"slices"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor"
	"delegate/supervisor/options"
)

// flowOptions are the flags of `flow start` and `flow run`.
type flowOptions struct {
	contracts.FlowRequest
	taskFile *string
	// table takes the flags that come from the table of options.
	table contracts.Request
}

func (o *flowOptions) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Live, "live", false, "really start agents, and spend tokens")
	flags.BoolVar(&o.DryRun, "dry-run", false, "check the plan and show the order; execute and store nothing")
	flags.StringVar(&o.Blueprint, "blueprint", "", "use the built-in plan `NAME`")
	textFlag(flags, &o.Task, "task", "t", "the `TEXT` for {{task}}")
	textFlag(flags, &o.taskFile, "task-file", "", "read that text from `FILE`; - is stdin")
	flags.StringArrayVar(&o.Set, "set", nil, "fill {{K}} by `K=V` (repeatable)")
	flags.StringArrayVarP(&o.Agent, "agent", "a", nil, "the default `AGENT`; tasks and candidates take several in turn (repeatable)")
	flags.StringArrayVarP(&o.Harness, "harness", "H", nil, "the default `CLI`; tasks and candidates take several in turn (repeatable)")
	flags.StringArrayVar(&o.Verify, "verify", nil, "a further shell `CMD` that must pass on the merged result (repeatable)")
	for _, option := range options.All() {
		if slices.Contains([]string{"prove", "allow_test_changes", "tests", "protect", "repo", "memory", "on"}, option.Name) {
			declareOption(flags, option, &o.table)
		}
	}
	countFlag(flags, &o.Concurrency, "concurrency", "keep at most `N` runs going")
	flags.StringVar(&o.Against, "against", "", "give read-only tasks the change since `REF` to review")
	declareBounds(flags, &o.FlowRequest)
	o.declarePlace(flags)
}

// declareBounds declares the flags of a flow that nobody watches.
func declareBounds(flags *pflag.FlagSet, req *contracts.FlowRequest) {
	textFlag(flags, &req.Budget, "budget", "", "start nothing new once `AMOUNT` is spent: dollars as 5, or tokens as 2m-tokens")
	flags.StringVar(&req.Until, "until", "", "start nothing new after `TIME`, such as 07:00, 8h or 2030-01-31T07:00")
	flags.StringVar(&req.OnLimit, "on-limit", "", "`WHAT` to do at a usage limit: wait, stop, or the agent that takes over")
	timeFlag(flags, &req.MaxWait, "max-wait", "wait out usage limits for at most `TIME` for each task")
	textFlag(flags, &req.Notify, "notify", "", "run the shell `CMD`, with JSON on stdin, when work is ready, needs you or has failed")
}

func (o *flowOptions) declarePlace(flags *pflag.FlagSet) {
	flags.StringVar(&o.Base, "base", "", "start clean from `REF`, not from what you see")
	flags.StringVar(&o.Cwd, "cwd", "", "work in `DIR` (default: here)")
}

// start starts the flow. After a dry run, which it prints, it returns nil.
func (o *flowOptions) start(c *call, service *supervisor.Service) (_ *contracts.FlowStarted, err error) {
	req := o.FlowRequest
	req.Prove, req.AllowTestChanges, req.On = o.table.Prove, o.table.AllowTestChanges, o.table.On
	req.Tests, req.Protect, req.Repo, req.Memory = o.table.Tests, o.table.Protect, o.table.Repo, o.table.Memory
	if req.Task, err = c.text("--task", req.Task, o.taskFile, contracts.MaxTaskBytes); err != nil {
		return nil, err
	}
	if len(c.args) > 0 && c.args[0] == "-" {
		req.PlanText, err = c.readFile("the plan", "-", 1<<20)
	} else if len(c.args) > 0 {
		req.Plan = c.args[0]
	}
	if err != nil {
		return nil, err
	}
	c.careful.Store(true)
	started, rehearsal, err := service.StartFlow(c.ctx, req)
	if rehearsal != nil {
		return nil, show(c, rehearsal, view.Rehearsal)
	}
	return started, err
}

// warned passes on a flow that has started, after telling of its warnings.
func (c *call) warned(started *contracts.FlowStarted, err error) (*contracts.FlowStarted, error) {
	c.warn(contracts.Value(started).Warnings)
	return started, err
}

func flowStartCommand(flags *pflag.FlagSet) func(*call) error {
	var o flowOptions
	o.declare(flags)
	return withService(func(c *call, service *supervisor.Service) error {
		started, err := c.warned(o.start(c, service))
		if err != nil || started == nil {
			return err
		}
		return printJSON(c, started)
	})
}

func flowRunCommand(flags *pflag.FlagSet) func(*call) error {
	var o flowOptions
	var format resultFormat
	o.declare(flags)
	format.declareSummary(flags)
	return withService(func(c *call, service *supervisor.Service) error {
		if err := format.check(c); err != nil {
			return err
		}
		c.json = c.json || format.summary
		started, err := o.start(c, service)
		if err != nil || started == nil {
			return err
		}
		c.notify("%s", started.FlowID)
		c.warn(started.Warnings)
		return awaitAndPrint(c, service, started.FlowID, &format)
	})
}

func flowListCommand(flags *pflag.FlagSet) func(*call) error {
	here := flags.Bool("here", false, "list only this repository's flows")
	return prints(view.Flows, func(c *call, service *supervisor.Service) ([]printed.ListedFlow, error) {
		return service.Flows(*here)
	})
}

func flowBlueprintsCommand(*pflag.FlagSet) func(*call) error {
	return func(c *call) error {
		if len(c.args) == 0 {
			return show(c, supervisor.Blueprints(), view.Blueprints)
		}
		blueprint, err := supervisor.FindBlueprint(c.args[0])
		if err != nil {
			return err
		}
		return show(c, blueprint, func(_ view.Style, b printed.Blueprint) string { return b.Plan })
	}
}

// printsOfFlow is prints for a command whose first argument names a flow.
func printsOfFlow[T any](page func(view.Style, T) string, get func(*call, *supervisor.Flow) (T, error)) func(*call) error {
	return prints(page, func(c *call, service *supervisor.Service) (none T, err error) {
		f, err := service.Flow(c.args[0])
		if err != nil {
			return none, err
		}
		return get(c, f)
	})
}

// changesFlow makes a command that changes a flow, and then prints it.
func changesFlow(change func(*call, *supervisor.Flow) error) func(*call) error {
	return printsOfFlow(view.Flow, func(c *call, f *supervisor.Flow) (*contracts.Flow, error) {
		if err := change(c, f); err != nil {
			return nil, err
		}
		return f.Report()
	})
}

const liveUsage = "let the scheduler spend tokens on a flow that was driven by hand"

func flowResumeCommand(flags *pflag.FlagSet) func(*call) error {
	live := flags.Bool("live", false, liveUsage)
	return printsOfFlow(nil, func(c *call, f *supervisor.Flow) (*contracts.FlowStarted, error) {
		return c.warned(f.Resume(c.ctx, *live))
	})
}

func flowRetryCommand(flags *pflag.FlagSet) func(*call) error {
	live := flags.Bool("live", false, liveUsage)
	return printsOfFlow(nil, func(c *call, f *supervisor.Flow) (*contracts.FlowStarted, error) {
		if len(c.args) == 1 {
			return c.warned(f.RetryUnnamed(c.ctx, *live))
		}
		return c.warned(f.Retry(c.ctx, c.args[1], *live))
	})
}

func flowDiscardCommand(flags *pflag.FlagSet) func(*call) error {
	yes := flags.Bool("yes", false, "really do it")
	return changesFlow(func(c *call, f *supervisor.Flow) error {
		if !*yes {
			return contracts.Refusef(
				"this removes the spaces of %s with all that they hold, and lets prune take its patch; add --yes", c.args[0])
		}
		return f.Discard(c.ctx)
	})
}
