package flow

import (
	"context"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// Stop cancels a flow through its scheduler, and waits for that to end. It is
// for a run that is being stopped, and had started the flow.
func Stop(ctx context.Context, folder journal.Folder) error {
	run.AwaitStarter(ctx, folder)
	entries, err := journal.Replay[contracts.FlowEntry](folder.Path(journal.JournalFile))
	for _, e := range entries {
		if e.Step == contracts.FlowSupervised {
			proc.Terminate(e.Process)
		}
	}
	run.AwaitSupervisor(ctx, folder)
	return err
}
