// Package deadline says when a CLI is next due to be stopped, and why.
package deadline

import (
	"fmt"
	"time"

	"delegate/contracts"
	"delegate/supervisor/run"
)

// Limit is a moment at which the CLI is stopped.
type Limit struct {
	At     time.Time
	Reason contracts.Primary
	Detail string
}

func timedOut(m *contracts.Meta) string {
	return fmt.Sprintf("timed out after %v (--timeout)", contracts.Millis(m.TimeoutMS))
}

// Activity is what the limits on a CLI are measured from.
type Activity struct {
	Began, LastOutput time.Time
	// Started is true after the first event, and Answered while the CLI may be
	// stopped for lingering.
	Started, Answered   bool
	ExitGrace, Patience time.Duration
	// Companion is nil outside a flow.
	Companion run.Companion
}

// Quiet is when the CLI's silence began.
func (a Activity) Quiet() time.Time { return later(a.Began, a.LastOutput) }

// Next returns the first limit that applies as things stand.
func Next(m *contracts.Meta, a Activity) Limit {
	next := Limit{a.Began.Add(contracts.Millis(m.TimeoutMS)), contracts.ByTimeout, timedOut(m)}
	consider := func(applies bool, from time.Time, wait time.Duration, reason contracts.Primary, format string) {
		if at := from.Add(wait); applies && at.Before(next.At) {
			next = Limit{at, reason, fmt.Sprintf(format, wait)}
		}
	}
	quiet := a.Quiet()
	consider(m.StartupTimeoutMS > 0 && !a.Started, a.Began, contracts.Millis(m.StartupTimeoutMS),
		contracts.ByStartupTimeout, "no event within %v of the start (--startup-timeout)")
	idle := quiet
	if a.Companion != nil && m.IdleTimeoutMS > 0 {
		idle = later(quiet, a.Companion.Asking())
	}
	consider(m.IdleTimeoutMS > 0, idle, contracts.Millis(m.IdleTimeoutMS),
		contracts.ByIdleTimeout, "no output for %v (--idle-timeout)")
	consider(a.Patience > 0, quiet, a.Patience, contracts.ByProviderWait, "it was stopped after waiting %v on a refusal")
	consider(a.Answered, quiet, a.ExitGrace,
		contracts.Lingered, "the CLI stayed silent for %v after its answer, so it was stopped and judged by its stream")
	return next
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
