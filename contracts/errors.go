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
	ExitUnsettled     = 6
	ExitPublishing    = 7
	ExitUnknownSchema = 8
	ExitIO            = 9
	ExitInterrupted   = 130
)

// Error is an outcome with its own exit code. Any other error is a failure of
// our own I/O.
type Error struct {
	Code    int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error. The message names the cause, then the remedy.
func Errorf(code int, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Refusef makes the Error for bad input.
func Refusef(format string, args ...any) error { return Errorf(ExitUsage, format, args...) }

// ExitCode is the code with which err ends a command.
func ExitCode(err error) int {
	var coded *Error
	switch {
	case err == nil:
		return ExitDone
	case errors.As(err, &coded):
		return coded.Code
	}
	return ExitIO
}
