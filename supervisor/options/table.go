// Package options has the one table of a run's options, and the resolver that
// layers them. Flags, MCP arguments and plan keys are all made from the table.
package options

import (
	"strings"

	"delegate/adapters"
	"delegate/status/schema"
	"delegate/supervisor/proc/launch"
)

// Why a plan has no key for an option.
const (
	flowPlaces = "the flow makes and names its tasks' spaces; see `workspace` and `base`"
	flowTries  = "the flow starts and resumes its own attempts; see `retries`"
)

// table is in the order of the help.
func table() []Option {
	return []Option{
		{Name: "agent", Short: "a", Candidate: true, PerCLI: true, ReadOnly: true, check: checkText,
			Help: "the `AGENT`: one that the config names, or a CLI"},
		{Name: "harness", Short: "H", Candidate: true, ReadOnly: true,
			Help: "the `CLI`: " + adapters.Names()},
		{Name: "task", Short: "t", Key: "prompt", Candidate: true, NoDefault: true, Syntax: Prose, ReadOnly: true,
			Help: "what to do, as `TEXT`"},
		{Name: "task_file", NotInPlan: "a task has its text in `prompt`", NoDefault: true, ReadOnly: true,
			Help: "read the task from `FILE`; - is stdin"},
		{Name: "argv", Candidate: true, NoDefault: true, PerCLI: true, Syntax: Words,
			Help: "run a command, with no shell: one `WORD` each time, or give it after --"},
		{Name: "acp", PerCLI: true, Inherited: true, Syntax: Words, check: checkText,
			Help: "with --harness acp, the command of an agent that speaks ACP: one `WORD` each time"},
		{Name: "cwd", NotInPlan: "all tasks work where the flow does; give the flow --cwd", NoDefault: true, ReadOnly: true,
			Help: "work in `DIR` (default: here)"},
		{Name: "model", Short: "m", Candidate: true, PerCLI: true, Inherited: true, ReadOnly: true, check: checkName,
			Help: "the `MODEL`, as the CLI names it"},
		{Name: "effort", Candidate: true, Inherited: true, ReadOnly: true, check: checkName,
			Help: "the reasoning `LEVEL`, such as low or high"},
		{Name: "harness_arg", Key: "harness_args", Candidate: true, PerCLI: true, Inherited: true, check: checkText,
			Help: "pass `ARG` to the CLI (repeatable)"},
		{Name: "deliverable", Syntax: Prose, Inherited: true, ReadOnly: true, check: checkText,
			Help: "what the agent is to hand back, as `TEXT`"},
		{Name: "constraint", Key: "constraints", Syntax: Prose, Inherited: true, ReadOnly: true, check: checkText,
			Help: "a `RULE` that the agent must keep (repeatable)"},
		{Name: "instructions", NotInPlan: "they belong to an agent of the config; write `constraints`",
			Syntax: Prose, Inherited: true, ReadOnly: true, check: checkText,
			Help: "standing orders for the agent, as `TEXT`"},
		// Not for a read-only caller, whose words would reach agents that can write.
		{Name: "memory", Inherited: true, check: checkMemoryOrNone,
			Help: "tell it what earlier work under `NAME` has learnt in this repository, and add to that"},
		{Name: "raw", ReadOnly: true,
			Help: "send the task as it is, with no envelope"},
		{Name: "resume", NotInPlan: flowTries, NoDefault: true, ReadOnly: true,
			Help: "continue the session of the run `ID`, with its options"},
		{Name: "on", Key: "host", Syntax: Names, check: func(_, on string) error { return CheckHosts(on) },
			Help: "run in a space on `HOST`: one of the config's, or one that ssh knows; several share the work (repeatable)"},

		{Name: "bypass", NotInPlan: "it is the default; write `sandbox: false`", NoDefault: true,
			Help: "let the agent do anything without asking (the default)"},
		{Name: "sandbox", Inherited: true, Protects: true, ReadOnly: true,
			Help: "read-only: stop the agent's writes, and report any change"},
		{Name: "allow_commit", Inherited: true,
			Help: "let the agent stage and commit"},
		{Name: "clean_env", Inherited: true, Protects: true, ReadOnly: true,
			Help: "pass on only the basic variables"},
		{Name: "keep_env", Syntax: Names, Inherited: true, ReadOnly: true, check: checkVariable,
			Help: "with --clean-env, also pass on `NAME` (repeatable)"},
		{Name: "confine", Inherited: true, Protects: true, ReadOnly: true,
			Help: "have the kernel refuse writes outside the space; needs --space or --sandbox"},
		{Name: "allow_write", Inherited: true, check: checkFolder,
			Help: "with --sandbox or --confine, also allow writes in `DIR` (repeatable)"},

		{Name: "timeout", Candidate: true, Default: "30m", Inherited: true, ReadOnly: true,
			Help: "stop the CLI after `TIME` (default 30m)"},
		{Name: "startup_timeout", ZeroIsOff: true, Inherited: true, ReadOnly: true,
			Help: "stop it if it sends no event in its first `TIME`"},
		{Name: "idle_timeout", ZeroIsOff: true, Inherited: true, ReadOnly: true,
			Help: "stop it after `TIME` with no output"},
		{Name: "no_output_after", Default: "60s", ZeroIsOff: true, Inherited: true, ReadOnly: true,
			Help: "show it as startup_stalled after `TIME` with no event (default 60s)"},
		{Name: "keep_background", Inherited: true,
			Help: "at a normal end, leave its background processes running"},
		{Name: "queue", NotInPlan: "the flow queues the tasks of a shared workspace, and no others need it",
			Inherited: true, ReadOnly: true,
			Help: "wait for the other runs in this checkout"},

		{Name: "space", NotInPlan: flowPlaces, ReadOnly: true,
			Help: "work in a new git worktree, leaving your files alone"},
		{Name: "space_name", NotInPlan: flowPlaces, NoDefault: true, ReadOnly: true,
			Help: "make or reuse the space `NAME`"},
		{Name: "base", NotInPlan: flowPlaces, ReadOnly: true,
			Help: "start the space clean from `REF`, not from what you see"},
		{Name: "branch", NotInPlan: flowPlaces,
			Help: "name its branch by `TEMPLATE` (default delegate/{slug}-{id})"},
		{Name: "repo", Key: "repos", Whole: true, Inherited: true, check: checkFolder,
			Help: "put the repository at `PATH` in the space too; PATH:ro forbids changes to it (repeatable)"},
		{Name: "setup", Syntax: Shell, check: checkScript,
			Help: "a shell `CMD` to run once in a new space"},
		{Name: "teardown", Syntax: Shell, check: checkScript,
			Help: "a shell `CMD` that undoes the setup, run before the space is removed"},

		{Name: "verify", Syntax: Shell, Inherited: true, check: checkCheck,
			Help: "a shell `CMD` that must pass afterwards (repeatable)"},
		{Name: "no_verify", NotInPlan: "a task has only the checks that it names", NoDefault: true,
			Help: "on a resume, drop the parent's checks"},
		{Name: "verify_timeout", Default: "10m", Inherited: true, ReadOnly: true,
			Help: "stop a check after `TIME` (default 10m)"},
		{Name: "verify_overlap", Inherited: true, ReadOnly: true,
			Help: "let its checks run beside other checks of the repository"},
		{Name: "prove", Inherited: true, Protects: true,
			Help: "also run the checks on the tree as it was, and see that the tests really ran"},
		{Name: "allow_test_changes", Inherited: true,
			Help: "succeed even if the work fails the tests as they were"},
		{Name: "tests", Inherited: true, checkList: checkGlobs,
			Help: "count `GLOB` among the tests, or with ! in front leave it out (repeatable)"},
		{Name: "protect", Inherited: true, AddsUp: true, checkList: checkGlobs,
			Help: "fail if it changes a path that matches `GLOB` (repeatable)"},
		{Name: "score", Syntax: Shell, Inherited: true, check: checkScript,
			Help: "a shell `CMD` that prints a number for the work, once its checks have passed"},
		{Name: "shell", Whole: true, Inherited: true, ReadOnly: true, check: checkShell,
			Help: "run shell commands in `SHELL`: " + strings.Join(launch.Shells, ", ") + " (default sh)"},
		{Name: "output_schema", Inherited: true, ReadOnly: true, check: func(_, text string) error { return schema.Check([]byte(text)) },
			Help: "demand JSON that fits the JSON Schema in `FILE`"},

		{Name: "flow", NotInPlan: flowTries, NoDefault: true,
			Help: "start a task of the flow `FLOW_ID`, with its stored prompt"},
		{Name: "task_id", NotInPlan: flowTries, NoDefault: true,
			Help: "the `NAME` of that task"},
		{Name: "retry_of", NotInPlan: flowTries, NoDefault: true,
			Help: "make a new attempt at it, after the run `ID`"},
	}
}
