package main

import (
	"github.com/spf13/pflag"

	"delegate/contracts"
	"delegate/supervisor"
)

// workOptions are the flags of `work`.
type workOptions struct {
	supervisor.WorkRequest
	// bounds and run take the flags that `flow run` and `run` have too.
	bounds contracts.FlowRequest
	run    contracts.Request
	detach bool
}

func (o *workOptions) declare(flags *pflag.FlagSet) {
	textFlag(flags, &o.Task, "task", "t", "the `TEXT`, as a flag")
	textFlag(flags, &o.TaskFile, "task-file", "", "read the task from `FILE`; - is stdin")
	flags.StringVar(&o.Backlog, "backlog", "", "do the open items of the Markdown list in `FILE`")
	flags.StringArrayVar(&o.Issue, "issue", nil, "do the GitHub issue `N` (repeatable)")
	flags.StringArrayVar(&o.Label, "label", nil, "do the open GitHub issues that have the label `NAME` (repeatable)")
	flags.StringVar(&o.Resume, "resume", "", "go on with the finished work `WORK_ID`, in its session, with the task as a message")
	flags.BoolVar(&o.FromPR, "from-pr", false, "with --resume, send the failing checks and open comments of its pull request")
	flags.StringArrayVarP(&o.Agent, "agent", "a", nil, "the `AGENT` that builds; several race (repeatable)")
	flags.StringArrayVarP(&o.Harness, "harness", "H", nil, "the `CLI` that builds; several race (repeatable)")
	flags.StringArrayVar(&o.Review, "review", nil, "have `AGENT` review the work, for up to 3 rounds (repeatable)")
	countFlag(flags, &o.Retries, "retries", "send a failed check back up to `N` times (default 2)")
	flags.VarP(count(&o.Concurrency), "concurrency", "j", "work on `N` items at a time (default 2, or the sum of the hosts' limits)")
	declareBounds(flags, &o.bounds)
	flags.BoolVar(&o.WithChanges, "with-changes", false, "start from your uncommitted work, not from HEAD")
	flags.BoolVar(&o.Land, "land", false, "land each item as it becomes ready")
	flags.BoolVar(&o.detach, "detach", false, "print the flow's id at once, and do not wait")
	flags.BoolVar(&o.DryRun, "dry-run", false, "print the plan, and start nothing")
	flags.StringVar(&o.Cwd, "cwd", "", "work in `DIR` (default: here)")
	for _, option := range supervisor.WorkOptions() {
		declareOption(flags, option, &o.run)
	}
	flags.Lookup("no-verify").Usage = "drop the config's checks"
	flags.Lookup("prove").Usage = "prove that the checks mean something (the default; --prove=false turns it off)"
	flags.Lookup("confine").Usage = "have the kernel refuse a builder's writes outside its space"
	flags.Lookup("allow-write").Usage = "with --confine, also allow writes in `DIR` (repeatable)"
	flags.Lookup("on-limit").Usage += " (default wait)"
	flags.Lookup("max-wait").Usage += " (default 24h)"
}

// request reads the files that the flags name.
func (o *workOptions) request(c *call) (req supervisor.WorkRequest, err error) {
	req, b := o.WorkRequest, o.bounds
	req.Budget, req.Until, req.OnLimit, req.MaxWait, req.Notify = b.Budget, b.Until, b.OnLimit, b.MaxWait, b.Notify
	req.Layer, req.NoVerify, req.Cleared, req.On = o.run.Layer, o.run.NoVerify, o.run.Cleared, o.run.On
	if len(c.args) > 0 && (req.Task != nil || req.TaskFile != nil) {
		return req, contracts.Refusef("the task is given twice, as an argument and by a flag; drop one")
	} else if len(c.args) > 0 {
		req.Task = &c.args[0]
	}
	if req.Task, err = c.text("--task", req.Task, req.TaskFile, supervisor.MaxWorkText); err != nil || req.Backlog == "" {
		return req, err
	}
	req.BacklogText, err = c.readFile("--backlog", req.Backlog, supervisor.MaxWorkText)
	return req, err
}

func workCommand(flags *pflag.FlagSet) func(*call) error {
	var o workOptions
	var format resultFormat
	o.declare(flags)
	format.declareSummary(flags)
	return withService(func(c *call, service *supervisor.Service) error {
		if err := format.check(c); err != nil {
			return err
		}
		req, err := o.request(c)
		if err != nil {
			return err
		}
		c.careful.Store(true)
		outcome, err := service.Work(c.ctx, req)
		switch {
		case err != nil && c.ctx.Err() != nil:
			return exit(contracts.ExitInterrupted)
		case err != nil:
			return err
		case req.DryRun:
			return printPlan(c, outcome)
		case o.detach:
			c.warn(outcome.Started.Warnings)
			return printJSON(c, outcome.Started)
		}
		c.notify("%s", outcome.Started.FlowID)
		if sent := outcome.Started.Feedback; sent != nil {
			c.notify("sent from the pull request: failing checks %d, comments %d; `land --pr` then adds the result to it",
				sent.Checks, sent.Comments)
		}
		c.warn(outcome.Started.Warnings)
		return awaitAndPrint(c, service, outcome.Started.FlowID, &format)
	})
}

func printPlan(c *call, outcome *supervisor.WorkOutcome) error {
	c.warn(outcome.Warnings)
	if !c.json {
		return c.write([]byte(outcome.Plan))
	}
	text, err := outcome.PlanJSON()
	if err != nil {
		return err
	}
	return c.write(text)
}
