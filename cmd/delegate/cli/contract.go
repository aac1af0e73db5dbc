package cli

import (
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/cmd/delegate/mcpserver"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor"
)

// variables are those that delegate reads or sets, beside DELEGATE_BIN_<HARNESS>.
var variables = []string{
	"DELEGATE_RUNS_DIR", "DELEGATE_MAX_LOG_BYTES", "DELEGATE_LOG_TAIL_BYTES", "DELEGATE_PRUNE_DAYS",
	"DELEGATE_EXIT_GRACE", "DELEGATE_RUN_ID", "DELEGATE_FLOW_ID", "DELEGATE_TASK_ID", "DELEGATE_DEPTH", "DELEGATE_MAX_DEPTH",
	"DELEGATE_CHECKOUT", "DELEGATE_PORT", "DELEGATE_SSH", "DELEGATE_REMOTE_BIN", "DELEGATE_SSH_TIMEOUT",
	"DELEGATE_ALLOW_SANDBOX", "DELEGATE_CONFIG", "DELEGATE_MASK",
}

// Contract has what scripts may rely on.
func (t Table) Contract() printed.Contract {
	out := printed.Contract{
		Contract: contracts.DriverContract, ResultSchema: contracts.ResultSchema,
		Env:        append(slices.Clone(variables), "DELEGATE_BIN_<HARNESS>"),
		MetaFields: contracts.Keys[contracts.Meta](),
		// Only a v1 result is shown with "legacy".
		ResultFields: slices.DeleteFunc(contracts.Keys[contracts.Result](), func(key string) bool { return key == "legacy" }),
		MCPTools:     mcpserver.ToolArguments(),
		Flags:        map[string][]string{},
		Fields:       fields(),
		ExitCodes: map[string]int{
			"ok": contracts.ExitDone, "negative_outcome": contracts.ExitNegative, "usage_or_start_refused": contracts.ExitUsage,
			"collect_still_running": contracts.ExitRunning, "waiting_for_answer": contracts.ExitNeedsAnswer,
			"supervisor_start_failed": contracts.ExitNoSupervisor, "adrift_or_stalled": contracts.ExitOutOfReach,
			"publication_busy": contracts.ExitPublishing, "unknown_result_schema": contracts.ExitUnknownSchema,
			"io_failure": contracts.ExitIO, "interrupted": contracts.ExitInterrupted,
		},
	}
	for _, cmd := range t {
		flags, _ := cmd.Bind()
		out.Flags[cmd.Name] = FlagNames(flags)
		if group, _, _ := strings.Cut(cmd.Name, " "); group != cmd.Name && !slices.Contains(out.Commands, group) {
			out.Commands = append(out.Commands, group)
		}
		if !slices.Contains(out.Commands, cmd.Name) {
			out.Commands = append(out.Commands, cmd.Name)
		}
	}
	out.StartFlags, out.CollectFlags = out.Flags["start"], out.Flags["collect"]
	for _, h := range adapters.All() {
		out.Harnesses = append(out.Harnesses, h.Name)
		if h.Binary != "" {
			out.Env = append(out.Env, "DELEGATE_BIN_"+strings.ToUpper(h.Name))
		}
	}
	return out
}

// fields has the keys of every other JSON document, by the command that prints it
// or the field that holds it.
func fields() map[string][]string {
	return map[string][]string{
		"start":             contracts.Keys[contracts.Started](),
		"status":            contracts.Keys[contracts.Report](),
		"execution":         contracts.Keys[contracts.Execution](),
		"list":              contracts.Keys[contracts.Listed](),
		"wait":              contracts.Keys[printed.Waited](),
		"prune":             contracts.Keys[contracts.Pruned](),
		"prune_kept":        contracts.Keys[contracts.Kept](),
		"answer":            contracts.Keys[contracts.Answer](),
		"projection":        contracts.Keys[contracts.Projection](),
		"omission":          contracts.Keys[contracts.Omission](),
		"status_provenance": contracts.Keys[contracts.Provenance](),
		"tokens":            contracts.Keys[contracts.Tokens](),
		"verify":            contracts.Keys[contracts.Check](),
		"launched":          contracts.Keys[contracts.Launched](),
		"artifacts":         contracts.Keys[contracts.Artifacts](),
		"space":             contracts.Keys[contracts.Space](),
		"space_list":        contracts.Keys[contracts.ListedSpace](),
		"diff":              contracts.Keys[contracts.Patch](),
		"apply":             contracts.Keys[contracts.Applied](),
		"todo":              contracts.Keys[printed.Todo](),
		"todo_row":          contracts.Keys[printed.TodoRow](),
		"shell":             contracts.Keys[printed.Visited](),
		"land":              contracts.Keys[contracts.Landed](),
		"land_piece":        contracts.Keys[contracts.Landing](),
		"land_left_out":     contracts.Keys[contracts.LeftOut](),
		"discard":           contracts.Keys[printed.Discarded](),
		"init":              contracts.Keys[printed.Initialized](),
		"doctor":            contracts.Keys[printed.Doctor](),
		"doctor_harness":    contracts.Keys[printed.CLIHealth](),
		"doctor_runs":       contracts.Keys[printed.RunsHealth](),
		"doctor_remote":     contracts.Keys[printed.RemoteHealth](),
		"flow":              contracts.Keys[contracts.Flow](),
		"flow_task":         contracts.Keys[contracts.TaskReport](),
		"flow_attempt":      contracts.Keys[contracts.Attempt](),
		"flow_start":        contracts.Keys[contracts.FlowStarted](),
		"flow_list":         contracts.Keys[printed.ListedFlow](),
		"flow_blueprints":   contracts.Keys[printed.Blueprint](),
		"task_show":         contracts.Keys[printed.TaskDetail](),
		"gate":              contracts.Keys[contracts.Gate](),
		"inbox":             contracts.Keys[contracts.Delivery](),
		"message":           contracts.Keys[contracts.Message](),
		"send":              contracts.Keys[contracts.Sent](),
		"ask":               contracts.Keys[contracts.Asked](),
		"logs":              contracts.Keys[printed.LogLine](),
		"watch":             contracts.Keys[printed.Watched](),
		"usage":             contracts.Keys[printed.UsageReport](),
		"usage_group":       contracts.Keys[printed.UsageGroup](),
		"mcp_install":       contracts.Keys[printed.MCPEntry](),
		"skill":             contracts.Keys[printed.Skill](),
		"skill_install":     contracts.Keys[printed.InstalledSkill](),
		"version":           contracts.Keys[contracts.Build](),
		"plan":              keyNames(supervisor.SettingKeys()),
		"plan_task":         keyNames(supervisor.TaskKeys()),
		"space_release":     contracts.Keys[supervisor.ReleasedSpace](),
	}
}

func keyNames(keys []supervisor.PlanKey) (names []string) {
	for _, key := range keys {
		names = append(names, key.Name)
	}
	return names
}
