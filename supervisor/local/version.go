package local

import (
	"context"
	"time"

	"delegate/contracts"
	"delegate/supervisor/run/program"
)

// learnVersion asks the CLI for its version beside the run. The function that it
// returns gives a slow answer a little longer.
func (s *supervision) learnVersion(ctx context.Context) (await func()) {
	if s.order.AskVersion == nil {
		return func() {}
	}
	patience := time.NewTimer(4 * time.Second)
	probe, giveUp := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		version, err := program.AskVersion(probe, s.order.AskVersion, s.order.Shell.Env)
		if err == nil {
			version = s.redactor.Answer(version)
			s.Note(contracts.Entry{Step: contracts.VersionSeen, Detail: version})
		}
		if ctx.Err() == nil {
			program.RememberVersion(s.Store(), s.order.AskVersion, version)
		}
	}()
	return func() {
		select {
		case <-done:
		case <-patience.C:
		}
		giveUp()
		<-done
		// The last sweep may have come before whatever the question left behind.
		if len(s.kept) == 0 {
			s.ownTree().Stop()
		}
	}
}
