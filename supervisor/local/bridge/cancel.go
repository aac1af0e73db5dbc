package bridge

import (
	"context"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/supervisor/proc"
)

// CancelTurn lets a bridge cancel its agent's turn, before the agent gets a signal of its own.
func CancelTurn(harness string, cli contracts.Process) {
	if !adapters.Named(harness).HasBridge || !proc.Alive(cli) {
		return
	}
	// The agent has one timeout to confirm the cancel, and another to go.
	ctx, cancel := context.WithTimeout(context.Background(), 2*cancelTimeout)
	defer cancel()
	proc.Terminate(cli)
	proc.AwaitExit(ctx, cli)
}
