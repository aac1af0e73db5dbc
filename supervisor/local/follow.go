package local

import (
	"context"
	"fmt"
	"time"

	"delegate/adapters"
	"delegate/adapters/envelope"
	"delegate/contracts"
	"delegate/supervisor/run"
)

// maxAhead is how far a CLI's output may outrun the reader.
const maxAhead = 2 << 30

// limit is a moment at which the CLI is stopped.
type limit struct {
	at     time.Time
	reason contracts.Primary
	detail string
}

func timedOut(m *contracts.Meta) string {
	return fmt.Sprintf("timed out after %v (--timeout)", contracts.Millis(m.TimeoutMS))
}

// activity is what the limits on a CLI are measured from.
type activity struct {
	began, lastOutput time.Time
	// started is true after the first event, and answered while the CLI may be
	// stopped for lingering.
	started, answered   bool
	exitGrace, patience time.Duration
	// companion is nil outside a flow.
	companion run.Companion
}

func (s *supervision) nextLimit(c *cli, began time.Time) limit {
	return nextLimit(s.Meta, activity{
		began: began, lastOutput: c.LastOutput, exitGrace: s.order.ExitGrace, companion: s.companion,
		started:  c.Seen.Events > 0 || !adapters.Named(s.Meta.Harness).HasEvents && !c.LastOutput.IsZero(),
		answered: c.Seen.Terminal && c.blockless != c.Seen.Events, patience: c.Seen.Patience,
	})
}

// nextLimit returns the first limit that applies as things stand.
func nextLimit(m *contracts.Meta, a activity) limit {
	next := limit{a.began.Add(contracts.Millis(m.TimeoutMS)), contracts.ByTimeout, timedOut(m)}
	consider := func(applies bool, from time.Time, wait time.Duration, reason contracts.Primary, format string) {
		if at := from.Add(wait); applies && at.Before(next.at) {
			next = limit{at, reason, fmt.Sprintf(format, wait)}
		}
	}
	quiet := later(a.began, a.lastOutput)
	consider(m.StartupTimeoutMS > 0 && !a.started, a.began, contracts.Millis(m.StartupTimeoutMS),
		contracts.ByStartupTimeout, "no event within %v of the start (--startup-timeout)")
	idle := quiet
	if a.companion != nil && m.IdleTimeoutMS > 0 {
		idle = later(quiet, a.companion.Asking())
	}
	consider(m.IdleTimeoutMS > 0, idle, contracts.Millis(m.IdleTimeoutMS),
		contracts.ByIdleTimeout, "no output for %v (--idle-timeout)")
	consider(a.patience > 0, quiet, a.patience, contracts.ByProviderWait, "it was stopped after waiting %v on a refusal")
	consider(a.answered, quiet, a.exitGrace,
		contracts.Lingered, "the CLI stayed silent for %v after its answer, so it was stopped and judged by its stream")
	return next
}

// follow reads the CLI's output until it, and all that it left behind, has ended.
func (s *supervision) follow(ctx context.Context, c *cli) {
	began := time.Now()
	exited, cancelled := c.Exited, ctx.Done()
	timer := time.NewTimer(0)
	defer timer.Stop()
	// swept is nil until the tree is being stopped. Reading goes on meanwhile, or
	// a command could block in its last words.
	var swept chan struct{}
	sweep := func() {
		cancelled, swept = nil, make(chan struct{})
		timer.Stop()
		go func() {
			defer close(swept)
			s.sweepUp()
		}()
	}
	stop := func(reason contracts.Primary, detail string) {
		s.Note(contracts.Entry{Step: contracts.StopRequested, Primary: reason, Detail: detail})
		sweep()
	}
	ended := func(exit contracts.Exit) {
		exited = nil
		s.Note(contracts.Entry{Step: contracts.ChildExited, Exit: &exit})
		if swept == nil {
			sweep()
		}
	}
	always := make(chan struct{})
	close(always)
	for {
		ahead := c.Read()
		more := c.written
		if ahead > 0 {
			more = always
		}
		if swept == nil && ahead > maxAhead {
			stop(contracts.ByOutputOverflow,
				"the CLI's output got over 2 GiB ahead of the reader, so it was stopped before it filled the disk")
		} else if swept == nil {
			timer.Reset(time.Until(s.nextLimit(c, began).at))
		}
		select {
		case <-more:
		case <-c.ProgressDue():
			c.SaveProgress()
			if spent := c.OverBudget(s.companion); spent != "" && swept == nil {
				stop(contracts.ByRelayAborted, spent)
			}
		case <-cancelled:
			stop(contracts.ByRelayAborted, context.Cause(ctx).Error())
		case <-timer.C:
			// Output may have come since the timer was set.
			c.Read()
			due := s.nextLimit(c, began)
			if time.Now().Before(due.at) {
				continue
			}
			if due.reason == contracts.Lingered && envelope.ReadBlock(c.Answer()) == nil {
				c.blockless = c.Seen.Events
			} else if exit, over := c.Ended(); over {
				// We were late, and a limit must not take the place of its own verdict.
				ended(exit)
			} else {
				stop(due.reason, due.detail)
			}
		case exit := <-exited:
			ended(exit)
		case <-swept:
			s.awaitExit(exited)
			return
		}
	}
}

// awaitExit records the end of a CLI that we stopped. One that even SIGKILL
// cannot end is among the sweep's survivors, and is not waited for.
func (s *supervision) awaitExit(exited <-chan contracts.Exit) {
	if exited == nil {
		return
	}
	select {
	case exit := <-exited:
		s.Note(contracts.Entry{Step: contracts.ChildExited, Exit: &exit})
	case <-time.After(time.Second):
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
