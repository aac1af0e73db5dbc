package contracts

import (
	"errors"
	"fmt"
)

// The exit codes. Scripts rely on them, so none ever changes its meaning. docs/reference.md is made from their comments.
const (
	ExitDone          = 0   // Done.
	ExitNegative      = 1   // The work is not accepted, or could not be applied or landed.
	ExitUsage         = 2   // A mistake in the command, or a refused start. Nothing was stored.
	ExitRunning       = 3   // It is still under way, or no mail came.
	ExitNeedsAnswer   = 4   // A flow awaits an answer.
	ExitNoSupervisor  = 5   // The supervisor never acknowledged; see supervisor.log in the run's folder.
	ExitOutOfReach    = 6   // A run is adrift or stalled, a flow is lost, or a host does not answer.
	ExitPublishing    = 7   // Another process is publishing the result; try again.
	ExitUnknownSchema = 8   // A later release stored it; upgrade.
	ExitIO            = 9   // Our own I/O failed, as on a full disk.
	ExitInterrupted   = 130 // Ctrl-C.
)

// The errors that callers tell apart. Each is its own message, which names the cause
// and then the remedy. Any other error is a failure of our own I/O.
type (
	// Rejected is work that is not accepted, or that cannot be applied.
	Rejected string
	// BadInput is a request that was refused before anything was stored.
	BadInput string
	// Pending is a run or a flow that has not ended.
	Pending string
	// NeedsAnswer is a flow that waits for a person.
	NeedsAnswer string
	// NoSupervisor is a start that no supervisor acknowledged.
	NoSupervisor string
	// OutOfReach is a run that is stalled, adrift or on a host that does not answer.
	OutOfReach string
	// Publishing is a result that another process is writing.
	Publishing string
	// NewerFormat is something that a later release stored.
	NewerFormat string
	// Interrupted is a command that the user stopped.
	Interrupted string
)

func (e Rejected) Error() string     { return string(e) }
func (e BadInput) Error() string     { return string(e) }
func (e Pending) Error() string      { return string(e) }
func (e NeedsAnswer) Error() string  { return string(e) }
func (e NoSupervisor) Error() string { return string(e) }
func (e OutOfReach) Error() string   { return string(e) }
func (e Publishing) Error() string   { return string(e) }
func (e NewerFormat) Error() string  { return string(e) }
func (e Interrupted) Error() string  { return string(e) }

// Errorf makes an error of one of those types.
func Errorf[E interface {
	~string
	error
}](format string, args ...any) error {
	return E(fmt.Sprintf(format, args...))
}

// Refusef makes a BadInput.
func Refusef(format string, args ...any) error { return Errorf[BadInput](format, args...) }

// Is reports whether err is, or wraps, an error of the type E.
func Is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// ExitCode is the code with which err ends a command.
func ExitCode(err error) int {
	switch {
	case err == nil:
		return ExitDone
	case Is[Rejected](err):
		return ExitNegative
	case Is[BadInput](err):
		return ExitUsage
	case Is[Pending](err):
		return ExitRunning
	case Is[NeedsAnswer](err):
		return ExitNeedsAnswer
	case Is[NoSupervisor](err):
		return ExitNoSupervisor
	case Is[OutOfReach](err):
		return ExitOutOfReach
	case Is[Publishing](err):
		return ExitPublishing
	case Is[NewerFormat](err):
		return ExitUnknownSchema
	case Is[Interrupted](err):
		return ExitInterrupted
	}
	return ExitIO
}

// FromExitCode is the reverse of ExitCode, for an error that comes from another process.
func FromExitCode(code int, message string) error {
	if code == ExitDone {
		return nil
	}
	for _, err := range []error{
		Rejected(message), BadInput(message), Pending(message), NeedsAnswer(message), NoSupervisor(message),
		OutOfReach(message), Publishing(message), NewerFormat(message), Interrupted(message),
	} {
		if ExitCode(err) == code {
			return err
		}
	}
	return errors.New(message)
}
