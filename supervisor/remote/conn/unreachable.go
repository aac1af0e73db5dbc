package conn

import (
	"errors"

	"delegate/contracts"
)

// Unreachable is a failure of the connection, which says nothing of any run.
type Unreachable struct {
	Host string
	// whole says that the cause names the host itself.
	whole bool
	failure
}

// failure is why a stream ended. Waiting does not mend one that is permanent, as when the host has no delegate.
type failure struct {
	Cause               string
	Permanent, NoBinary bool
}

func (u *Unreachable) Error() string {
	if u.whole {
		return u.Cause
	}
	return u.Host + " is unreachable: " + u.Cause
}

func (u *Unreachable) Unwrap() error { return contracts.OutOfReach(u.Error()) }

func IsUnreachable(err error) bool { return errors.As(err, new(*Unreachable)) }

// APITrouble says nothing of a run even if it lasts: this shell may only lack the login that another has.
func APITrouble(host string, err error) error {
	return &Unreachable{Host: host, whole: true, failure: failure{Cause: err.Error()}}
}
