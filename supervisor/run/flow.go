package run

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"time"

	"delegate/journal"
	"delegate/journal/plaintext"
)

// Companion is a flow's presence in the supervisor of one of its runs.
type Companion interface {
	// Asking is the latest moment at which the run had a question open.
	Asking() time.Time
	// OverBudget says which of the flow's budgets is spent, or is empty. It counts
	// what the live runs have saved as their progress.
	OverBudget() string
	// Ended is called last, with or without a result.
	Ended()
}

// Join gives a run's supervisor the Companion of its flow.
type Join func(ctx context.Context, run journal.Folder, flowID string) Companion

// Excerpt is what a flow shows of itself to a worker on another machine.
type Excerpt interface {
	// Meta is the flow's meta.json, as far as the worker needs it.
	Meta() ([]byte, error)
	// Journals returns the lines of the flow's journals, by name, as far as the
	// worker needs them. Each call returns what the last did, and perhaps more.
	Journals() (map[string][]json.RawMessage, error)
}

// ExcerptFolder is where a run on another machine than its flow has the Excerpt. It
// lies as deep in the runs folder as a flow's own, so it opens as one.
func ExcerptFolder(run journal.Folder, flowID string) journal.Folder {
	return journal.Folder(run.Path(flowID))
}

// CoordinationHere is Coordination with this program's path in the place of DELEGATE.
// Some CLIs run commands in a login shell, which loses PATH.
func (a *Assignment) CoordinationHere() string {
	self, err := os.Executable()
	if err != nil {
		self = "delegate"
	}
	return strings.ReplaceAll(a.Coordination, "DELEGATE", plaintext.ShellProgram(self))
}
