package run

import (
	"context"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status"
)

// Finished reports whether a run's result is in its folder.
func Finished(folder journal.Folder) bool { return folder.Has(journal.ResultFile) }

// Supervised reports whether a process on this machine is starting or supervising
// the run or the flow in a folder. The starter lets go of its lock only once the
// supervisor has its own, hence the order.
func Supervised(folder journal.Folder) bool {
	return Starting(folder) || journal.Held(folder.Path(journal.AliveLock))
}

// Starting reports whether a process is starting the run or the flow.
func Starting(folder journal.Folder) bool {
	return slices.ContainsFunc(folder.StartLocks(), journal.Held)
}

// AwaitSupervisor returns once Supervised is false, or ctx has ended.
func AwaitSupervisor(ctx context.Context, folder journal.Folder) {
	AwaitStarter(ctx, folder)
	awaitLock(ctx, folder.Path(journal.AliveLock))
}

// AwaitStarter returns once nobody is starting the run or the flow, or ctx has ended.
func AwaitStarter(ctx context.Context, folder journal.Folder) {
	for _, lock := range folder.StartLocks() {
		awaitLock(ctx, lock)
	}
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

// Exists tells a run that was never created, or has been removed, from a damaged one.
func Exists(folder journal.Folder) bool { return journal.Exists(string(folder)) }

// Outbox is the folder to which a flow's worker writes its mail.
func Outbox(folder journal.Folder) string { return folder.Path(journal.OutboxDir) }

// Prompt is exactly what a run's agent was sent.
func Prompt(folder journal.Folder) (string, error) {
	text, err := disk.ReadFile(folder.Path(journal.PromptFile))
	return string(text), err
}

// PatchStore is where a finished run's own changes are, for change.Load.
func PatchStore(folder journal.Folder) string { return folder.Path(journal.GitDir) }

// Progress is progress.json, which a live run's supervisor keeps up to date.
type Progress struct {
	contracts.Progress
	Spent contracts.Spent `json:"spent,omitzero"`
}

// Spent is the usage that a run's CLI has reported so far.
func Spent(folder journal.Folder) contracts.Spent {
	if p, err := journal.ReadJSON[Progress](folder.Path(journal.ProgressFile)); err == nil {
		return p.Spent
	}
	// Publication removes that file, once the journal has the totals.
	used := contracts.Value(Facts(folder).Output).Telemetry.Usage
	return contracts.Spent{Tokens: used.Tokens.Total, USD: contracts.Value(used.CostUSD)}
}

// MeasuredLate reports whether a collector took a lost run's closing snapshot, and found no gap in it.
func MeasuredLate(folder journal.Folder) bool {
	after := contracts.Value(Facts(folder).After)
	return after.Late && contracts.Value(after.Changes).Complete
}

// Pause waits for d, or until ctx ends. It reports whether the time passed first.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Entries returns as much of a run's journal as can be read.
func Entries(folder journal.Folder) []contracts.Entry {
	entries, _ := journal.Replay[contracts.Entry](folder.Path(journal.JournalFile))
	return entries
}

// Facts folds those. It lacks the run's options, so no status can be decided from it.
func Facts(folder journal.Folder) *status.Facts {
	return status.Fold(&contracts.Meta{}, Entries(folder))
}

// HostEntry returns the config's entry for the host of a run, or nil.
func HostEntry(folder journal.Folder) *host.Entry {
	meta, _ := journal.ReadJSON[contracts.RemoteMeta](folder.Path(journal.MetaFile))
	return meta.Via
}
