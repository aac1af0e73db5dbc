package run

import (
	"delegate/journal"
)

// The variables that tell a worker its flow and its task.
const (
	FlowIDVar = "DELEGATE_FLOW_ID"
	TaskIDVar = "DELEGATE_TASK_ID"
)

// Assignment is what a flow decides for an attempt beyond its request. The zero
// value is a run on its own.
type Assignment struct {
	// RunID is chosen beforehand, so that the dispatch can be journalled first.
	RunID        string
	FlowID, Task string
	// Caller stands in for the one in our environment.
	Caller *Caller
	// Start is the store of a new space's starting tree, and Sets those of the
	// changes that go on top of it.
	Start string
	Sets  []string
	// Below is the folder to work in, under the request's. Only the space need have it.
	Below string
	// Coordination is the envelope's section on asking and sending.
	Coordination string
	// Announce is called once the request is known to be sound, before anything exists.
	Announce func() error
	// Furnish adds to the run's folder before that is visible.
	Furnish func(draft journal.Folder) error
}

// Caller is the run, if any, from inside which something is started.
type Caller struct {
	RunID string
	Depth int
}
