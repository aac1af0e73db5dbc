package run

import (
	"context"
	"encoding/json"
	"os"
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

// SelfWord stands for Self in a text that a worker on some host is to read.
const SelfWord = "DELEGATE"

// Self is this program as a word of the shell's. Some CLIs run commands in a
// login shell, which loses PATH.
func Self() string {
	self, err := os.Executable()
	if err != nil {
		return "delegate"
	}
	return plaintext.ShellWord(self)
}
