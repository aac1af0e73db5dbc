package main

import (
	"cmp"

	"github.com/spf13/pflag"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/supervisor"
)

// startOptions are the flags of `start` and `run`.
type startOptions struct {
	contracts.Request
	taskFile, schemaFile *string
	bypass               *bool
	noVerify             bool
}

func (o *startOptions) declare(flags *pflag.FlagSet) {
	flags.StringVarP(&o.Harness, "harness", "H", "", "the `CLI`: "+adapters.Names())
	textFlag(flags, &o.Task, "task", "t", "what to do, as `TEXT`")
	textFlag(flags, &o.taskFile, "task-file", "", "read the task from `FILE`; - is stdin")
	flags.StringVar(&o.Cwd, "cwd", "", "work in `DIR` (default: here)")
	textFlag(flags, &o.Model, "model", "m", "the `MODEL`, as the CLI names it")
	textFlag(flags, &o.Effort, "effort", "", "the reasoning `LEVEL`, such as low or high")
	flags.StringArrayVar(&o.HarnessArg, "harness-arg", nil, "pass `ARG` to the CLI (repeatable)")
	textFlag(flags, &o.Deliverable, "deliverable", "", "what the agent is to hand back, as `TEXT`")
	flags.StringArrayVar(&o.Constraint, "constraint", nil, "a `RULE` that the agent must keep (repeatable)")
	flags.BoolVar(&o.Raw, "raw", false, "send the task as it is, with no envelope")
	flags.StringVar(&o.Resume, "resume", "", "continue the session of the run `ID`, with its options")
	flags.StringVar(&o.On, "on", "", "run on `HOST`, over ssh, in a space there")

	switchFlag(flags, &o.bypass, "bypass", "let the agent do anything without asking (the default)")
	switchFlag(flags, &o.Sandbox, "sandbox", "read-only: stop the agent's writes, and report any change")
	switchFlag(flags, &o.AllowCommit, "allow-commit", "let the agent stage and commit")
	switchFlag(flags, &o.CleanEnv, "clean-env", "pass on only the basic variables")
	flags.StringArrayVar(&o.KeepEnv, "keep-env", nil, "with --clean-env, also pass on `NAME` (repeatable)")
	switchFlag(flags, &o.Confine, "confine", "have the kernel refuse writes outside the space; needs --space or --sandbox")
	flags.StringArrayVar(&o.AllowWrite, "allow-write", nil, "with --sandbox or --confine, also allow writes in `DIR` (repeatable)")

	timeFlag(flags, &o.Timeout, "timeout", "stop the CLI after `TIME` (default 30m)")
	timeFlag(flags, &o.StartupTimeout, "startup-timeout", "stop it if it sends no event in its first `TIME`")
	timeFlag(flags, &o.IdleTimeout, "idle-timeout", "stop it after `TIME` with no output")
	timeFlag(flags, &o.NoOutputAfter, "no-output-after", "show it as startup_stalled after `TIME` with no event (default 60s)")
	switchFlag(flags, &o.KeepBackground, "keep-background", "at a normal end, leave its background processes running")
	switchFlag(flags, &o.Queue, "queue", "wait for the other runs in this checkout")

	flags.BoolVar(&o.Space, "space", false, "work in a new git worktree, leaving your files alone")
	flags.StringVar(&o.SpaceName, "space-name", "", "make or reuse the space `NAME`")
	flags.StringVar(&o.Base, "base", "", "start the space clean from `REF`, not from what you see")
	flags.StringVar(&o.Branch, "branch", "", "name its branch by `TEMPLATE` (default delegate/{slug}-{id})")
	flags.StringVar(&o.Setup, "setup", "", "a shell `CMD` to run once in a new space")
	flags.StringVar(&o.Teardown, "teardown", "", "a shell `CMD` that undoes the setup, run before the space is removed")

	flags.StringArrayVar(&o.Verify, "verify", nil, "a shell `CMD` that must pass afterwards (repeatable)")
	flags.BoolVar(&o.noVerify, "no-verify", false, "on a resume, drop the parent's checks")
	timeFlag(flags, &o.VerifyTimeout, "verify-timeout", "stop a check after `TIME` (default 10m)")
	switchFlag(flags, &o.VerifyOverlap, "verify-overlap", "let its checks run beside other checks of the repository")
	textFlag(flags, &o.schemaFile, "output-schema", "", "demand JSON that fits the JSON Schema in `FILE`")

	flags.StringVar(&o.Flow, "flow", "", "start a task of the flow `FLOW_ID`, with its stored prompt")
	flags.StringVar(&o.TaskID, "task-id", "", "the `NAME` of that task")
	flags.StringVar(&o.RetryOf, "retry-of", "", "make a new attempt at it, after the run `ID`")
}

// request reads the files that the flags name, and settles those that overlap.
func (o *startOptions) request(c *call) (contracts.Request, error) {
	req := o.Request
	req.Argv = c.args
	if err := req.Overlay(o.bypass, o.noVerify); err != nil {
		return req, err
	}
	var err error
	if req.Task, err = c.text("--task", req.Task, o.taskFile, contracts.MaxTaskBytes); err != nil || o.schemaFile == nil {
		return req, err
	}
	// An empty name clears a parent's schema.
	if req.OutputSchema = []byte{}; *o.schemaFile == "" && req.Resume != "" {
		return req, nil
	}
	schema, err := c.readFile("--output-schema", *o.schemaFile, 1<<20)
	req.OutputSchema = []byte(schema + "\n")
	return req, err
}

// start begins the run. From here a Ctrl-C must not lose its id.
func (o *startOptions) start(c *call, service *supervisor.Service) (*contracts.Started, error) {
	req, err := o.request(c)
	if err != nil {
		return nil, err
	}
	c.careful.Store(true)
	return service.Start(c.ctx, req)
}

// mayHaveStarted reports whether a host's reply was cut off, so that the id is all there is.
func mayHaveStarted(started *contracts.Started) bool {
	return contracts.Value(started).State == contracts.Unreachable
}

func (c *call) warn(warnings []string) {
	for _, warning := range warnings {
		c.notify("warning: %s", warning)
	}
}

func startCommand(flags *pflag.FlagSet) func(*call) error {
	var o startOptions
	o.declare(flags)
	return withService(func(c *call, service *supervisor.Service) error {
		started, err := o.start(c, service)
		if err != nil && !mayHaveStarted(started) {
			return err
		}
		c.warn(started.Warnings)
		return cmp.Or(err, printJSON(c, started))
	})
}
