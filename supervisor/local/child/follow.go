package child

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

func (c *CLI) nextLimit(began time.Time) deadline.Limit {
	return deadline.Next(c.Run.Meta, deadline.Activity{
		Began: began, LastOutput: c.LastOutput, ExitGrace: c.ExitGrace, Companion: c.Companion,
		Started:  c.Seen.Events > 0 || !adapters.Named(c.Run.Meta.Harness).HasEvents && !c.LastOutput.IsZero(),
		Answered: c.Seen.Terminal && c.blockless != c.Seen.Events, Patience: c.Seen.Patience,
	})
}

// Follow reads the CLI's output until it, and all that it left behind, has ended. sweepUp ends them.
func (c *CLI) Follow(ctx context.Context, sweepUp func()) {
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
			sweepUp()
		}()
	}
	stop := func(reason contracts.Primary, detail string) {
		c.Run.Note(contracts.Entry{Step: contracts.StopRequested, Primary: reason, Detail: detail})
		sweep()
	}
	ended := func(exit contracts.Exit) {
		exited = nil
		c.Run.Note(contracts.Entry{Step: contracts.ChildExited, Exit: &exit})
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
			timer.Reset(time.Until(c.nextLimit(began).At))
		}
		select {
		case <-more:
		case <-c.ProgressDue():
			c.SaveProgress()
			if spent := c.OverBudget(c.Companion); spent != "" && swept == nil {
				stop(contracts.ByRelayAborted, spent)
			}
		case <-cancelled:
			stop(contracts.ByRelayAborted, context.Cause(ctx).Error())
		case <-timer.C:
			// Output may have come since the timer was set.
			c.Read()
			due := c.nextLimit(began)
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
			c.awaitExit(exited)
			return
		}
	}
}

// awaitExit records the end of a CLI that we stopped. One that even SIGKILL
// cannot end is among the sweep's survivors, and is not waited for.
func (c *CLI) awaitExit(exited <-chan contracts.Exit) {
	if exited == nil {
		return
	}
	select {
	case exit := <-exited:
		c.Run.Note(contracts.Entry{Step: contracts.ChildExited, Exit: &exit})
	case <-time.After(time.Second):
	}
}
