package proc

import (
	"os"
	"sync/atomic"

	"delegate/contracts"
)

// Standby acts when this process dies. With no shell to count on, it is the guard itself, waiting.
type Standby struct{ child *Child }

// standby is lent each job, so that the guard finds it after its leader has gone.
var standby atomic.Pointer[contracts.Process]

// NewStandby arranges for this program to go on with args if we die. Commands write to files here, so there are no pipes to take over.
func NewStandby(args []string, _ []*Pipe, _ []*os.File) (*Standby, error) {
	child, err := Spawn(args, append(os.Environ(), standbyTag), nil)
	if err != nil {
		return nil, err
	}
	standby.Store(new(Identify(child.PID())))
	return &Standby{child}, nil
}

// TakeOver has nothing to hand over.
func (s *Standby) TakeOver() { s.Dismiss() }

// Dismiss ends a standby that is no longer needed.
func (s *Standby) Dismiss() { s.child.Dismiss() }

// BecomeGuard returns once the process that made the standby has died.
func BecomeGuard() { _ = AwaitParent() }

// Tether has nothing to add, for a session's job ends if we die.
func (s *Session) Tether() error { return nil }
