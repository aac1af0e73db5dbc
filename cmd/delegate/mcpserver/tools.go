package mcpserver

import (
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"delegate/contracts"
	"delegate/contracts/printed"
)

// shapes lists the types that a reply can have.
func shapes(all ...func() (*jsonschema.Schema, error)) []func() (*jsonschema.Schema, error) {
	return all
}

func (s *server) tools() []tool {
	standing := shapes(schemaOf[verdict], schemaOf[contracts.Report], schemaOf[contracts.Flow])
	waits := fmt.Sprintf(" One call waits %g s at most.", s.MaxWait.Seconds())
	start := typed(tool{
		name: "start", command: "start", starts: true, output: shapes(schemaOf[contracts.Started]),
		description: "Hand a task to a coding agent. Returns a run_id at once; the run goes on by itself, so call collect next. The " +
			"agent knows only what task says. It may write anywhere unless you give sandbox (read-only) or keep it in a worktree with " +
			"space. verify makes success mean that your check passed. resume continues an earlier run's session.",
	}, s.start)
	start.call = s.callStart
	flowStart := typed(tool{
		name: "flow_start", command: "flow start", starts: true,
		output: shapes(schemaOf[contracts.FlowStarted], schemaOf[contracts.Flow]),
		description: "Start many agents on one piece of work, from a plan or a blueprint (feature, bugfix, refactor, security, " +
			"pr-review, best-of). Give live to spend tokens, or dry_run to check the plan. Returns a flow_id for collect, diff and " +
			"apply.",
	}, s.flowStart)
	if s.SandboxOnly {
		start.allowed = readOnlyArguments()
		start.description = "Hand a read-only task to a coding agent; this server starts no other kind. Returns a run_id at once, so " +
			"call collect next. The agent knows only what task says. resume continues an earlier run's session."
		flowStart.description += " This server takes only plans whose every task is a read-only agent, with no checks."
	}
	tools := []tool{
		s.workTool(),
		start,
		targeted(s, tool{
			name: "collect", command: "collect", readOnly: true,
			output: append(shapes(schemaOf[contracts.Result], schemaOf[answer]), standing...),
			description: "Get the result of a run or a flow, waiting up to wait seconds for it." + waits + " If it has not ended, the " +
				"reply has a null status: call again. Go by accepted: it is false, with a shortfall, also for a successful run whose " +
				"answer was cut off or that wrote though read-only. status, status_provenance, verify and dirty_paths_changed are " +
				"measured; summary is the agent's claim. answer gives the agent's final message, in pages.",
		}, s.collect),
		targeted(s, tool{
			name: "status", command: "status", readOnly: true, output: standing,
			description: "See where a run or a flow is right now, without waiting: its state, its last activity, and any open gates and " +
				"questions.",
		}, s.status),
		typed(tool{
			name: "list", command: "list", readOnly: true, output: shapes(schemaOf[listing]),
			description: "List the newest runs and flows, oldest first.",
		}, s.list),
		typed(tool{
			name: "todo", command: "todo", readOnly: true, output: shapes(schemaOf[todoList]),
			description: "See what needs the user, what is ready to land and what is under way in this repository: one row for each " +
				"piece of work, with its evidence and the command that comes next.",
		}, s.todo),
		targeted(s, tool{
			name: "steer", command: "steer", starts: true, output: shapes(schemaOf[contracts.Started], schemaOf[contracts.FlowStarted]),
			description: "Change a working agent's course: interrupt it, and have its session go on with message, keeping its files. " +
				"Work that has ended goes on too. Then call collect, diff and apply with the same id as before.",
		}, s.steer),
		targeted(s, tool{
			name: "cancel", command: "cancel", output: standing,
			description: "Stop a run or a flow, with every process that it started. What it changed stays. Repeating this is harmless.",
		}, s.cancel),
		targeted(s, tool{
			name: "diff", command: "diff", readOnly: true, output: shapes(schemaOf[patch]),
			description: "Get the patch of exactly what a finished run or flow changed. Before apply, review it with cumulative, which " +
				"is what apply brings. A long one comes in pages, so begin with stat.",
		}, s.diff),
		targeted(s, tool{
			name: "logs", command: "logs", readOnly: true, output: shapes(schemaOf[transcript]),
			description: "Read the end of a run's or a flow's transcript: messages, tool calls and errors, with secrets masked.",
		}, s.logs),
		targeted(s, tool{
			name: "apply", command: "apply", output: shapes(schemaOf[contracts.Applied]),
			description: "Bring the work of a run in a space, or of a flow, into the user's working tree, unstaged. It is all or " +
				"nothing: a conflict is an error that names the paths. Tell the user of its warnings. revert takes it back.",
		}, s.apply),
		typed(tool{
			name: "land", command: "land", output: shapes(schemaOf[contracts.Landed]),
			description: "Commit finished work on the user's branch: one commit for each of ids, or with all for all that is accepted. " +
				"The branch moves only if the checks pass on that commit. An error says which pieces landed. If the checks " +
				"outlast the call, repeat it. Land only what the user has asked you to.",
		}, s.land),
		flowStart,
		typed(tool{
			name: "inbox", command: "inbox", output: shapes(schemaOf[contracts.Delivery]),
			description: "Get a flow's oldest mail that you have not acknowledged: finished workers, questions, gates and reports. You " +
				"get the same batch until you pass its delivery_id as ack. No messages means that there is none." + waits,
		}, s.inbox),
		typed(tool{
			name: "reply", command: "reply", output: shapes(schemaOf[contracts.Sent]),
			description: "Answer a worker's question, which it is waiting on.",
		}, s.reply),
		typed(tool{
			name: "gate_resolve", command: "gate resolve", output: shapes(schemaOf[contracts.Gate]),
			description: "Answer the gate that holds a flow's task, or reject it to fail the task.",
		}, s.gateResolve),
		typed(tool{
			name: "doctor", command: "doctor", readOnly: true, output: shapes(schemaOf[printed.Doctor]),
			description: "See which agent CLIs are installed and logged in. It spends no tokens.",
		}, s.doctor),
	}
	return slices.DeleteFunc(tools, func(t tool) bool {
		return s.SandboxOnly && (t.name == "work" || (t.name == "apply" || t.name == "land"))
	})
}
