package contracts

import (
	"errors"
	"fmt"
)

// The exit codes. Scripts rely on them, so none ever changes its meaning.
const (
	ExitDone          = 0
	ExitNegative      = 1
	ExitUsage         = 2
	ExitRunning       = 3
	ExitNeedsAnswer   = 4
	ExitNoSupervisor  = 5
	ExitOutOfReach    = 6
	ExitPublishing    = 7
	ExitUnknownSchema = 8
	ExitIO            = 9
	ExitInterrupted   = 130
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
