package mail

import (
	"context"
	"fmt"
	"path/filepath"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/run"
)

// Session is one party's use of the mail. The coordinator's methods need the
// flow's lock, and a worker's are called inside Exclusive.
type Session struct {
	*Mail
	// worker is nil for the coordinator.
	worker *fold.Attempt
	name   string
	wrote  bool
}

// Session returns a worker's session, or for nil the coordinator's.
func (m *Mail) Session(worker *fold.Attempt) *Session {
	if worker == nil {
		return &Session{Mail: m, name: contracts.Coordinator}
	}
	return &Session{Mail: m, worker: worker, name: worker.Task.Name}
}

// Exclusive calls do as the only writer of the worker's outbox. late says that the
// run ended meanwhile, so that the flow may have read the outbox for the last time.
func (s *Session) Exclusive(ctx context.Context, do func(*Session) error) (late bool, err error) {
	folder := s.runFolder(s.worker)
	if !s.state.IsCurrent(s.worker) || run.Finished(folder) {
		return false, contracts.Refusef("%s is no longer the current attempt at %s, so its mail is refused; stop working on the task",
			s.worker.RunID, s.name)
	}
	lock, err := journal.Acquire(context.WithoutCancel(ctx), filepath.Join(run.Outbox(folder), outboxLock))
	if err != nil {
		return false, fmt.Errorf("this run's outbox cannot be written to, as under a CLI's read-only sandbox; "+
			"say it in your final answer: %w", err)
	}
	defer lock.Release()
	err = do(s)
	return s.wrote && run.Finished(folder), err
}

// read is Refresh, with what the worker has written and the flow has not yet taken in.
func (s *Session) read() error {
	if err := s.Refresh(); err != nil || s.worker == nil {
		return err
	}
	return s.readOutbox(s.worker, func(e contracts.MailEntry, _ int64) { s.apply(e) })
}

// write adds an entry, durably.
func (s *Session) write(e contracts.MailEntry) error {
	if s.worker == nil {
		return s.commit(e)
	}
	folder := s.runFolder(s.worker)
	first := !Written(folder)
	err := journal.Commit(outboxFile(folder), e)
	if err == nil && first {
		err = journal.Sync(run.Outbox(folder), string(folder))
	}
	if err != nil {
		return fmt.Errorf("writing this run's outbox: %w", err)
	}
	failpoint.At("outbox_" + string(e.Step))
	s.wrote = true
	return nil
}
