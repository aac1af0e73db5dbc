package local

import (
	"context"
	"fmt"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/supervisor/local/prepare"
	"delegate/supervisor/proc"
	"delegate/supervisor/proc/spare"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
	"delegate/supervisor/run/program"
)

// SuperviseCommand is the hidden command that runs Supervise.
const SuperviseCommand = spare.Command

// Start creates a run and returns once its supervisor has taken it over. After
// a refusal nothing has been stored.
func Start(ctx context.Context, store journal.Store, req contracts.Request, a run.Assignment) (*contracts.Started, error) {
	p, err := prepare.New(ctx, store, &req, a)
	if err != nil {
		return nil, err
	}
	m := p.Meta
	if err := queue.Of(store).CheckDeadlock(m); err != nil {
		return nil, err
	}
	if err := run.PrepareStore(ctx, store); err != nil {
		return nil, err
	}
	if m.Checkout != "" {
		if err := program.CheckGit(ctx, store); err != nil {
			return nil, err
		}
	}
	if a.Announce != nil {
		if err := a.Announce(); err != nil {
			return nil, err
		}
	}
	draft, err := store.NewDraft(m.RunID)
	if err != nil {
		return nil, err
	}
	defer draft.Close()

	// The supervisor loads while the files are written, and waits for its order.
	var spawnErr error
	child := proc.TakeSpare()
	if child == nil {
		child, spawnErr = run.SpawnSupervisor(SuperviseCommand, draft, store)
	}
	if spawnErr == nil {
		m.SupervisorPID = child.PID()
	}
	if err := p.Create(draft); err != nil {
		if spawnErr == nil {
			child.Dismiss()
		}
		queue.Of(store).Leave(m.RunID)
		return nil, fmt.Errorf("cannot create a run in %s: %w", store, err)
	}
	warnings := queue.Of(store).Warnings(m)
	failpoint.At("revealed")
	if spawnErr == nil {
		spawnErr = proc.Instruct(child, p.Order)
	}
	if spawnErr != nil {
		return nil, publishUnacknowledged(ctx, p.Order.Folder, spawnErr)
	}
	return &contracts.Started{
		RunID: m.RunID, Harness: m.Harness, State: contracts.Running, RunDir: string(p.Order.Folder),
		ParentRunID: contracts.Value(m.ParentRunID), ResumedSession: contracts.Value(m.ResumeSession),
		Space: m.Space, FlowID: a.FlowID, TaskID: a.Task, Warnings: warnings,
	}, nil
}

func publishUnacknowledged(ctx context.Context, folder journal.Folder, cause error) error {
	detail := fmt.Sprintf("the supervisor never acknowledged the run: %v", cause)
	r, err := Open(folder)
	if err == nil {
		err = r.Commit(contracts.Entry{Step: contracts.SpawnFailed, Detail: detail})
	}
	if err == nil {
		err = r.underPublishLock(ctx, r.recoverAndPublish)
	}
	if err != nil {
		return fmt.Errorf("%s, and %s could not be published: %w", detail, folder.ID(), err)
	}
	return contracts.Errorf[contracts.NoSupervisor]("%s; %s is published as failed and nothing was launched, so start it again",
		detail, folder.ID())
}
