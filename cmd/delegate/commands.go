package main

import (
	"github.com/spf13/pflag"

	"delegate/cmd/delegate/cli"
)

// command is one row of the table that drives dispatch, help and `contract`.
type command struct {
	name string
	// args names the arguments: optional ones in brackets, and "…" for a list.
	// Dispatch resolves those named ID and FLOW_ID.
	args    string
	summary string
	example string
	// setup declares the flags and returns what runs the command.
	setup func(*pflag.FlagSet) func(*call) error
}

// section is a group of commands in the help.
type section struct {
	title    string
	commands []command
}

const exampleFlow = "flow-20260131120000-d4e5f6"

func sections() []section {
	return []section{
		{cli.Daily, []command{
			{"init", "", "Find the CLIs and this project's commands, and write .delegate.yaml", "delegate init", initCommand},
			{"work", "[TEXT]", "Take a task or a backlog to work that is checked, proven and reviewed",
				`delegate work "Make the parser accept CRLF" --review codex`, workCommand},
			{"todo", "", "Show what needs you, what is ready and what is under way", "delegate todo", todoCommand},
			{"review", "[ID…]", "Read what waits; land it, send it back or give it up", "delegate review", reviewCommand},
			{"land", "[ID…]", "Make one checked commit of each piece of work, on its branch", "delegate land --all --fix", landCommand},
			{"ui", "", "Review, steer and draw pipelines in a browser", "delegate ui --no-open --port 7341", uiCommand},
			{"shell", "ID", "Edit some work in its space, and have it checked again", "delegate shell a1b2c3.4 --agent", shellCommand},
			{"discard", "ID…", "Give up work, and free its space", "delegate discard a1b2c3.4", discardCommand},
		}},
		{"Runs", []command{
			{"start", "[-- CMD ARG…]", "Start a run and print its id at once",
				`delegate start -H codex -t "Fix the flaky test in auth_test.go"`, startCommand},
			{"run", "[-- CMD ARG…]", "Start a run, wait for it and print its result",
				`delegate run -H claude --sandbox -t "Review the last commit"`, runCommand},
			{"status", "ID", "Print where a run is, as JSON", "delegate status codex-20260131120000-a1b2c3", statusCommand},
			{"collect", "ID", "Print a run's result", "delegate collect codex-20260131120000-a1b2c3 --wait 600", collectCommand},
			{"wait", "ID…", "Wait for runs; exit 0 only if they did their work",
				"delegate wait $first $second --timeout 600", waitCommand},
			{"steer", "ID TEXT", "Interrupt an agent, and have it go on with a message",
				`delegate steer a1b2c3 "Keep the old parser, and only add CRLF"`, steerCommand},
			{"cancel", "ID", "Stop a run and all that it started", "delegate cancel codex-20260131120000-a1b2c3", cancelCommand},
			{"list", "", "List runs, oldest first", "delegate list --here", listCommand},
			{"prune", "", "Remove old runs", "delegate prune --older-than 7 --yes", pruneCommand},
		}},
		{"Watching", []command{
			{"logs", "ID", "Print the transcript of a run or a flow", "delegate logs last -f", logsCommand},
			{"watch", "", "Show a live dashboard of runs and flows", "delegate watch --all", watchCommand},
			{"usage", "", "Total the runs, their time, tokens and cost", "delegate usage --since 7d --by model", usageCommand},
		}},
		{"Changes and spaces", []command{
			{"diff", "ID", "Print the patch of what a run or a flow changed",
				"delegate diff codex-20260131120000-a1b2c3 --stat", diffCommand},
			{"apply", "ID", "Bring that work into your working tree, unstaged",
				"delegate apply codex-20260131120000-a1b2c3 --check", applyCommand},
			{"space list", "", "List this repository's spaces", "delegate space list", spaceListCommand},
			{"space retain", "NAME", "Keep a space from being pruned", "delegate space retain login-fix", spaceRetainCommand},
			{"space release", "NAME", "Remove a space's worktree and branch", "delegate space release login-fix", spaceReleaseCommand},
		}},
		{"Flows", []command{
			{"flow start", "[PLAN]", "Start a flow from a plan and print its id at once",
				"delegate flow start plan.yaml --live", flowStartCommand},
			{"flow run", "[PLAN]", "Start a flow, wait for it and print its result",
				`delegate flow run --blueprint feature -t "Add rate limiting" -H codex --dry-run`, flowRunCommand},
			{"flow list", "", "List flows, oldest first", "delegate flow list --here", flowListCommand},
			{"flow blueprints", "[NAME]", "List the built-in plans, or print one",
				"delegate flow blueprints feature > plan.yaml", flowBlueprintsCommand},
			{"flow resume", "FLOW_ID", "Have the scheduler finish a lost, cancelled or hand-driven flow",
				"delegate flow resume " + exampleFlow, flowResumeCommand},
			{"flow retry", "FLOW_ID [TASK]", "Reopen a task and what it blocked, or else repeat the flow's checks",
				"delegate flow retry " + exampleFlow + " api", flowRetryCommand},
			{"flow discard", "FLOW_ID", "Give up a finished flow's unapplied work",
				"delegate flow discard " + exampleFlow + " --yes", flowDiscardCommand},
			{"gate list", "FLOW_ID", "List the gates that await an answer", "delegate gate list " + exampleFlow, gateListCommand},
			{"gate resolve", "GATE_ID", "Answer a gate", "delegate gate resolve gate-d4e5f6-1 --resolution yes", gateResolveCommand},
		}},
		{"Coordination", []command{
			{"flow new", "", "Make a flow to drive by hand", `delegate flow new --objective "Move billing to the new API"`, flowNewCommand},
			{"flow close", "FLOW_ID", "End such a flow, and print its result", "delegate flow close " + exampleFlow, flowCloseCommand},
			{"flow reset", "FLOW_ID", "Abandon a flow's tasks or mail",
				"delegate flow reset " + exampleFlow + " --messages --yes", flowResetCommand},
			{"task add", "FLOW_ID NAME [-- CMD ARG…]", "Add a task to a flow",
				"delegate task add " + exampleFlow + ` docs --prompt "Document it" --needs api`, taskAddCommand},
			{"task list", "FLOW_ID", "List a flow's tasks", "delegate task list " + exampleFlow + " --ready", taskListCommand},
			{"task show", "FLOW_ID NAME", "Show a task's attempts and the exact prompt sent",
				"delegate task show " + exampleFlow + " docs", taskShowCommand},
			{"task update", "FLOW_ID NAME", "Set a task's state by hand",
				"delegate task update " + exampleFlow + ` docs --state blocked --reason "API not final"`, taskUpdateCommand},
			{"gate open", "FLOW_ID TASK", "Hold a task until someone answers",
				"delegate gate open " + exampleFlow + ` deploy --question "Ship it?" --options yes,no`, gateOpenCommand},
			{"inbox", "[FLOW_ID]", "Print the oldest mail that is not acknowledged, as JSON",
				"delegate inbox " + exampleFlow + " --wait 600 --types worker_done,question", inboxCommand},
			{"send", "", "Send a message within a flow",
				"delegate send --flow " + exampleFlow + ` --to @all --subject "Schema" --body "Use v2"`, sendCommand},
			{"ask", "", "As a worker, ask the coordinator and wait for the answer",
				`delegate ask --question "Which database?" --options postgres,sqlite`, askCommand},
			{"reply", "MESSAGE_ID", "Answer a worker's question", "delegate reply msg-d4e5f6-0a1b2c3d4e5f --body postgres", replyCommand},
		}},
		memorySection(),
		agentSection(),
		{"This installation", []command{
			{"config trust", "", "Let this repository's .delegate.yaml count, as it is now", "delegate config trust", configTrustCommand},
			{"config", "", "Print the config that is in force, and where each value came from", "delegate config", configCommand},
			{"doctor", "", "Check the agent CLIs, git and the runs folder", "delegate doctor", doctorCommand},
			{"contract", "", "Print what scripts may rely on, as JSON", "delegate contract", contractCommand},
			{"completion", "SHELL", "Print the completion script for bash, zsh, fish or powershell",
				`eval "$(delegate completion bash)"`, completionCommand},
			{"version", "", "Print the version", "delegate version", versionCommand},
			{"help", "[COMMAND…]", "Describe the commands, or one of them", "delegate help start", helpCommand},
		}},
	}
}

// onlyRead are the commands that take `last` for an id.
var onlyRead = []string{"status", "collect", "wait", "diff", "logs", "gate list", "task list", "task show"}
