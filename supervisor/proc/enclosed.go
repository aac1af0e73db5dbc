package proc

import (
	"os"

	"delegate/contracts"
)

// allowSandboxVar lets a command that waits for its own runs start them inside a calling agent's sandbox.
const allowSandboxVar = "DELEGATE_ALLOW_SANDBOX"

// CheckCallersSandbox refuses to start anything from a command that a calling agent has sandboxed.
// A run cannot leave that sandbox: it would lack the network and its CLI's files, and on Linux die with the command.
func CheckCallersSandbox() error {
	var caller, outside string
	switch {
	case os.Getenv(allowSandboxVar) == "1":
		return nil
	case inCodexSandbox():
		caller, outside = "codex", "sandbox_permissions set to require_escalated"
	case os.Getenv("SANDBOX_RUNTIME") == "1" && os.Getenv("CLAUDECODE") == "1":
		caller, outside = "claude", "dangerouslyDisableSandbox"
	default:
		return nil
	}
	return contracts.Refusef("this command is inside the sandbox of %s, which a run would not survive, so nothing was started; "+
		"ask to run it with %s, or use the MCP tools, which the user adds with `delegate mcp install %[1]s`", caller, outside)
}
