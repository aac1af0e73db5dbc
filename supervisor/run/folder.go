package run

import (
	"context"

	"delegate/journal"
	"delegate/journal/plaintext"
)

// Finished reports whether a run's result is in its folder.
func Finished(folder journal.Folder) bool { return folder.Has(journal.ResultFile) }

// Supervised reports whether a process on this machine is starting or supervising
// the run or the flow in a folder. The starter lets go of its lock only once the
// supervisor has its own, hence the order.
func Supervised(folder journal.Folder) bool {
	return journal.Held(folder.Path(journal.StartLock)) || journal.Held(folder.Path(journal.AliveLock))
}

// AwaitSupervisor returns once Supervised is false, or ctx has ended.
func AwaitSupervisor(ctx context.Context, folder journal.Folder) {
	AwaitStarter(ctx, folder)
	awaitLock(ctx, folder.Path(journal.AliveLock))
}

// AwaitStarter returns once nobody is starting the run or the flow, or ctx has ended.
func AwaitStarter(ctx context.Context, folder journal.Folder) {
	awaitLock(ctx, folder.Path(journal.StartLock))
}

func awaitLock(ctx context.Context, path string) {
	select {
	case <-journal.Released(path):
	case <-ctx.Done():
	}
}

// TooNew is the reason to keep a run whose format this build does not know.
const TooNew = "a newer release of delegate made it"

// Unreadable is the reason to keep a run or a flow of which some part cannot be read.
func Unreadable(folder journal.Folder, part string) string {
	return part + " cannot be read; `rm -r " + plaintext.ShellWord(string(folder)) + "` gives it up"
}
