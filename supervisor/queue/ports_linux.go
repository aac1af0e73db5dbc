package queue

import (
	"errors"
	"syscall"
)

func taken(err error) bool { return errors.Is(err, syscall.EADDRINUSE) }

// answers has nothing to add, for here a server on all addresses has taken loopback too.
func answers(int) bool { return false }
