package supervisor

import (
	"context"
	"os/exec"
	"slices"

	"delegate/adapters"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/flow/overview"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/flow/transcript"
	"delegate/supervisor/options/document"
	"delegate/supervisor/proc/launch"
	"delegate/supervisor/remote/ssh"
	"delegate/supervisor/run/program"
	"delegate/supervisor/run/runlog"
	"delegate/supervisor/space"
)

// The types that the Service hands to the front ends, which import no package below it.
type (
	// Flow is an open flow.
	Flow = flow.Flow
	// InboxOptions are the flags of `inbox`.
	InboxOptions = mail.InboxOptions
	// LogOptions are the flags of `logs`.
	LogOptions = transcript.Options
	// Overview is the model of `watch`.
	Overview = overview.Overview
	// Row is a run or a flow in it.
	Row = overview.Row
	// PlanKey is a key of a plan, which `flow new` and `task add` take as a flag.
	PlanKey = document.Key
	// PlanValues is what such flags gave.
	PlanValues = plan.Values
	// PlanInspection is what the planner says of a plan that is being written.
	PlanInspection = plan.Inspection
	// ReleasedSpace says what went with a space.
	ReleasedSpace = space.Released
)

// Overview begins to follow this repository's runs and flows, or with all every one's.
func (d *Service) Overview(all bool) *Overview {
	if all {
		return overview.New(d.store, nil)
	}
	return overview.New(d.store, Here())
}

// Logs passes on the transcript of a run or a flow.
func (d *Service) Logs(ctx context.Context, id string, o LogOptions, each func(printed.LogLine) error) (err error) {
	from := transcript.Source{Store: d.store, ID: id, Open: d.open}
	if journal.IsFlow(id) {
		from.Flow, err = d.Flow(id)
	} else {
		_, err = d.store.Find(id)
	}
	if err != nil {
		return err
	}
	return transcript.Read(ctx, from, o, each)
}

// Paged opens a run, to read its logs by pages.
func (d *Service) Paged(id string) (runlog.Paged, error) { return runlog.OpenPaged(d.store, id) }

// The shapes of a PlanKey that are no ordinary flag.
const (
	FileOnlyKey = document.FileOnly
	SwitchKey   = document.Switch
)

// SettingKeys lists a plan's top-level keys.
func SettingKeys() []PlanKey { return plan.SettingKeys() }

// TaskKeys lists the keys of a task.
func TaskKeys() []PlanKey { return plan.TaskKeys() }

// Blueprints lists the built-in plans.
func Blueprints() []printed.Blueprint { return plan.Blueprints() }

// FindBlueprint returns one of them.
func FindBlueprint(name string) (printed.Blueprint, error) { return plan.FindBlueprint(name) }

// SplitNames reads lists that are separated by commas, as a plan does.
func SplitNames(lists ...string) []string { return document.SplitNames(lists...) }

// Executable returns the words that start a harness's CLI.
func Executable(h *adapters.Harness) ([]string, error) { return program.Executable(h) }

// CLICommand returns the command that runs a harness's CLI with args.
func CLICommand(ctx context.Context, h *adapters.Harness, args ...string) (*exec.Cmd, error) {
	executable, err := program.Executable(h)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, executable[0], slices.Concat(executable[1:], args)...)
	return cmd, launch.Resolve(cmd)
}

// ShellCall returns the entry point for a command line by which ssh calls us in place of a shell, or nil.
func ShellCall(args []string) func() error {
	if !ssh.IsShellCall(args) {
		return nil
	}
	return func() error { return ssh.PassToShell(args[1]) }
}
