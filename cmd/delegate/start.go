package main

import (
	"cmp"

	"github.com/spf13/pflag"

	"delegate/contracts"
	"delegate/supervisor"
	"delegate/supervisor/options"
)

// startOptions are the flags of `start` and `run`.
type startOptions struct{ contracts.Request }

// optionFlag is a row of the table of options, as a flag.
type optionFlag struct {
	*options.Option
	to *contracts.Request
	// last is the text that it was last given.
	last string
}

func (f *optionFlag) Set(text string) error {
	f.last = text
	return f.Option.Set(f.to, text)
}

func (f *optionFlag) String() string { return f.last }

func (f *optionFlag) Type() string {
	if f.Kind == options.Switch {
		return "bool"
	}
	return "string"
}

func (o *startOptions) declare(flags *pflag.FlagSet) {
	for _, option := range options.All() {
		// A command comes after --.
		if option.Name != "argv" {
			declareOption(flags, option, &o.Request)
		}
	}
}

func declareOption(flags *pflag.FlagSet, option *options.Option, to *contracts.Request) {
	flag := flags.VarPF(&optionFlag{Option: option, to: to}, option.Flag(), option.Short, option.Help)
	if option.Kind == options.Switch {
		flag.NoOptDefVal = "true"
	}
}

// request reads the files that the flags name.
func (o *startOptions) request(c *call) (req contracts.Request, err error) {
	req = o.Request
	req.Argv, req.TaskFile = c.args, nil
	if err := options.FoldOpposites(&req); err != nil {
		return req, err
	}
	if req.Task, err = c.text("--task", req.Task, o.TaskFile, contracts.MaxTaskBytes); err != nil {
		return req, err
	}
	// So far this is a file's name. An empty one clears a parent's schema.
	if req.OutputSchema == nil || len(req.OutputSchema) == 0 && req.Resume != "" {
		return req, nil
	}
	schema, err := c.readFile("--output-schema", string(req.OutputSchema), 1<<20)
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
