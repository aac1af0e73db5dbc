package local

import (
	"context"
	"time"

	"delegate/adapters"
	"delegate/adapters/envelope"
	"delegate/contracts"
	"delegate/supervisor/local/deadline"
)

// maxAhead is how far a CLI's output may outrun the reader.
const maxAhead = 2 << 30

func (s *supervision) nextLimit(c *cli, began time.Time) deadline.Limit {
	return deadline.Next(s.Meta, deadline.Activity{
		Began: began, LastOutput: c.LastOutput, ExitGrace: s.order.ExitGrace, Companion: s.companion,
		Started:  c.Seen.Events > 0 || !adapters.Named(s.Meta.Harness).HasEvents && !c.LastOutput.IsZero(),
		Answered: c.Seen.Terminal && c.blockless != c.Seen.Events, Patience: c.Seen.Patience,
	})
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
			timer.Reset(time.Until(s.nextLimit(c, began).At))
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
			if time.Now().Before(due.At) {
				continue
			}
			if due.Reason == contracts.Lingered && envelope.ReadBlock(c.Answer()) == nil {
				c.blockless = c.Seen.Events
			} else if exit, over := c.Ended(); over {
				// We were late, and a limit must not take the place of its own verdict.
				ended(exit)
			} else {
				stop(due.Reason, due.Detail)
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
