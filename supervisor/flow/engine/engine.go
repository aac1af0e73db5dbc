// Package engine decides what a flow does. Next is a function of the flow's history
// and the time. It reads no file, starts no process and has no clock: what it must
// know of the world, its caller tells it.
package engine

import (
	"delegate/contracts"
	"delegate/supervisor/flow/engine/fold"
)

// State is a flow's history, with what only this process knows.
type State struct {
	*fold.History
	// Scheduler is nil except in the flow's supervisor and in a dry run. Only
	// they start runs; any process may take the other steps.
	Scheduler *Scheduler
	timers
}

// New returns the state of a flow whose journal is empty.
func New(meta *contracts.FlowMeta) *State { return &State{History: fold.New(meta)} }
