package main

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// keyFlags declares a flag for each of a plan's keys, and returns where their values go.
func keyFlags(flags *pflag.FlagSet, keys []supervisor.PlanKey) supervisor.PlanValues {
	values := supervisor.PlanValues{}
	for _, key := range keys {
		name := strings.ReplaceAll(key.Name, "_", "-")
		add := func(text string) error {
			values[key.Name] = append(values[key.Name], text)
			return nil
		}
		switch key.Shape {
		case supervisor.FileOnlyKey:
		case supervisor.SwitchKey:
			flags.BoolFunc(name, key.Usage, add)
		default:
			flags.FuncP(name, map[string]string{"agent": "a", "harness": "H", "model": "m"}[name], key.Usage, add)
		}
	}
	return values
}

func flowNewCommand(flags *pflag.FlagSet) func(*call) error {
	var o flowOptions
	settings := keyFlags(flags, supervisor.SettingKeys())
	o.declarePlace(flags)
	return prints(nil, func(c *call, service *supervisor.Service) (*contracts.FlowStarted, error) {
		c.careful.Store(true)
		return c.warned(service.NewFlow(c.ctx, settings, o.FlowRequest))
	})
}

func flowCloseCommand(*pflag.FlagSet) func(*call) error {
	return changesFlow(func(c *call, f *supervisor.Flow) error {
		err := f.Close(c.ctx)
		if err == nil {
			_, err = f.Collect(c.ctx, true, nil)
		}
		return err
	})
}

func flowResetCommand(flags *pflag.FlagSet) func(*call) error {
	tasks := flags.Bool("tasks", false, "abandon its tasks and their gates")
	messages := flags.Bool("messages", false, "abandon its mail")
	all := flags.Bool("all", false, "abandon both")
	yes := flags.Bool("yes", false, "really do it")
	return changesFlow(func(c *call, f *supervisor.Flow) error {
		if !*tasks && !*messages && !*all {
			return contracts.Refusef("say what to abandon: --tasks, --messages or --all")
		} else if !*yes {
			return contracts.Refusef("a reset abandons that state of %s for good; add --yes", f.ID())
		}
		return f.Reset(c.ctx, *tasks || *all, *messages || *all)
	})
}

func taskAddCommand(flags *pflag.FlagSet) func(*call) error {
	var promptFile *string
	keys := keyFlags(flags, supervisor.TaskKeys())
	textFlag(flags, &promptFile, "prompt-file", "", "read the prompt from `FILE`; - is stdin")
	options := flags.StringArray("gate-options", nil, "the `ANSWERS` that --gate takes, separated by commas")
	return withService(func(c *call, service *supervisor.Service) error {
		f, err := service.Flow(c.args[0])
		if err != nil {
			return err
		}
		var given *string
		if prompts := keys["prompt"]; len(prompts) > 0 {
			given = &prompts[len(prompts)-1]
		}
		if prompt, err := c.text("--prompt", given, promptFile, 1<<20); err != nil {
			return err
		} else if prompt != nil {
			keys["prompt"] = []string{*prompt}
		}
		if command := c.args[2:]; len(command) > 0 && flags.ArgsLenAtDash() != 2 {
			return contracts.Refusef("unexpected argument %q; quote the prompt, and put a command after --", plaintext.Cut(command[0], 60))
		} else if len(command) > 0 {
			keys["argv"] = append(keys["argv"], command...)
		}
		added, warnings, err := f.AddTask(c.ctx, c.args[1], keys, supervisor.SplitNames(*options...))
		if err != nil {
			return err
		}
		c.warn(warnings)
		if keys["for_each"] == nil {
			return show(c, &added[0], view.Task)
		}
		return show(c, added, view.Tasks)
	})
}

func taskListCommand(flags *pflag.FlagSet) func(*call) error {
	ready := flags.Bool("ready", false, "list only the tasks that can be started")
	return printsOfFlow(view.Tasks, func(c *call, f *supervisor.Flow) ([]contracts.TaskReport, error) {
		report, err := f.Status(c.ctx)
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(report.Tasks, func(t contracts.TaskReport) bool { return *ready && t.State != contracts.TaskReady }), nil
	})
}

func taskShowCommand(*pflag.FlagSet) func(*call) error {
	return printsOfFlow(view.TaskDetail, func(c *call, f *supervisor.Flow) (*printed.TaskDetail, error) {
		return f.ShowTask(c.ctx, c.args[1])
	})
}

func taskUpdateCommand(flags *pflag.FlagSet) func(*call) error {
	state := flags.String("state", "", "the new `STATE`: pending, blocked or failed; a live attempt is cancelled")
	reason := flags.String("reason", "", "why, as `TEXT`")
	return printsOfFlow(view.Task, func(c *call, f *supervisor.Flow) (*contracts.TaskReport, error) {
		return f.UpdateTask(c.ctx, c.args[1], contracts.TaskState(*state), *reason)
	})
}

func gateListCommand(flags *pflag.FlagSet) func(*call) error {
	all := flags.Bool("all", false, "list the answered ones too")
	return printsOfFlow(view.Gates, func(c *call, f *supervisor.Flow) ([]contracts.Gate, error) {
		return f.Gates(c.ctx, *all)
	})
}

// questionFlags declares --question and --options.
func questionFlags(flags *pflag.FlagSet) func() contracts.Question {
	question := flags.String("question", "", "what to ask, as `TEXT`")
	options := flags.StringArray("options", nil, "the only `ANSWERS` that are taken, separated by commas")
	return func() contracts.Question {
		return contracts.Question{Question: *question, Options: supervisor.SplitNames(*options...)}
	}
}

func gateOpenCommand(flags *pflag.FlagSet) func(*call) error {
	question := questionFlags(flags)
	return printsOfFlow(nil, func(c *call, f *supervisor.Flow) (*contracts.Gate, error) {
		return f.OpenGate(c.ctx, c.args[1], question())
	})
}

func gateResolveCommand(flags *pflag.FlagSet) func(*call) error {
	resolution := flags.String("resolution", "", "the decision, as `TEXT`; it goes into the task's prompt")
	reject := flags.Bool("reject", false, "fail the task instead")
	return prints(view.Gate, func(c *call, service *supervisor.Service) (*contracts.Gate, error) {
		return service.ResolveGate(c.ctx, c.args[0], *resolution, *reject)
	})
}
