package steer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status"
	"delegate/supervisor/run"
)

// Steering is the steers of one runs folder.
type Steering struct {
	Store journal.Store
	// Assign returns what the config gives a resume of a run, or refuses one.
	Assign func(parent *contracts.Meta) (run.Assignment, error)
}

// Steer has the latest run of id go on with a message, and returns the run that hears it.
func (s Steering) Steer(ctx context.Context, id, message string, rewind bool) (started *contracts.Started, err error) {
	_, err = s.withLatest(ctx, id, func(h run.Handle, folder journal.Folder) error {
		if err := s.check(ctx, h, folder, rewind); err != nil {
			return err
		}
		ask := entry{Step: asked, Next: journal.NewID(h.Metadata().Harness, time.Now()), Message: message, Rewind: rewind}
		if err := commit(folder, ask); err != nil {
			return fmt.Errorf("the message cannot be stored, so the run goes on as it was: %w", err)
		}
		failpoint.At("steer_asked")
		if started, err = tellEarly(h, folder); started != nil || err != nil {
			return err
		}
		// From here on an interruption would leave the work stopped.
		ctx := context.WithoutCancel(ctx)
		if err := stop(ctx, h, folder, ask.Next); err != nil {
			return fmt.Errorf("%w; the message is kept, and whoever waits for %s passes it on when the run ends", err, h.ID())
		}
		failpoint.At("steer_stopped")
		if started, err = s.goOn(ctx, h, folder); started == nil {
			err = fmt.Errorf("%w; the files and the message are kept, and the next `delegate steer %s TEXT` passes it on", err, h.ID())
			return errors.Join(err, commit(folder, entry{Step: refused}))
		}
		return err
	})
	return started, err
}

// Follow returns the latest run of a run that has ended. It waits for a steer that is under way, and finishes one that was killed.
func (s Steering) Follow(ctx context.Context, id string) (string, error) {
	if !s.Store.Folder(id).Has(recordFile) {
		return id, nil
	}
	_, err := s.withLatest(ctx, id, func(h run.Handle, folder journal.Folder) error {
		if !read(folder).due() || !run.Finished(folder) {
			return nil
		}
		if started, err := s.goOn(ctx, h, folder); started == nil {
			return fmt.Errorf("a steer's message cannot be passed on: %w; `delegate cancel %s` drops it", err, h.ID())
		}
		return nil
	})
	return Latest(s.Store, id), err
}

// Withdraw returns the latest run of id, which from then on no earlier message will continue.
func (s Steering) Withdraw(ctx context.Context, id string) (string, error) {
	if _, isID := journal.ParseID(id); !isID || !s.Store.Folder(id).Has(recordFile) {
		return id, nil
	}
	return s.withLatest(ctx, id, func(h run.Handle, folder journal.Folder) error {
		if !read(folder).due() {
			return nil
		}
		_ = note(h, folder, contracts.Entry{Step: contracts.Steered}) // It only words the result.
		return commit(folder, entry{Step: withdrawn})
	})
}

// withLatest calls use with the latest run of id, while no other steer can act on it.
func (s Steering) withLatest(ctx context.Context, id string, use func(run.Handle, journal.Folder) error) (string, error) {
	for {
		id = Latest(s.Store, id)
		folder, err := s.Store.Find(id)
		if err != nil {
			return "", err
		}
		overtaken := false
		err = journal.WithLock(ctx, folder.Path(lockFile), func() error {
			if overtaken = Latest(s.Store, id) != id; overtaken {
				return nil
			}
			h, err := run.Open(folder)
			if err != nil {
				return err
			}
			return use(h, folder)
		})
		if !overtaken {
			return id, err
		}
	}
}

// check refuses, before anything is stopped, what could not be resumed.
func (s Steering) check(ctx context.Context, h run.Handle, folder journal.Folder, rewind bool) error {
	m := h.Metadata()
	refuse := func(why string) error { return contracts.Refusef("cannot steer %s: %s", h.ID(), why) }
	caller, _ := run.FindCaller(s.Store)
	switch {
	case adapters.Named(m.Harness).TakesCommand:
		return refuse("it is a command, and has no session; cancel it, and start another")
	case caller.RunID == h.ID():
		return refuse("this command runs inside it, and would be stopped with it; just do what the message says")
	case Next(folder) != "":
		return refuse("it went on as " + Next(folder) + ", which has been removed; start a new run")
	case contracts.Value(run.HostEntry(folder)).Ephemeral():
		return refuse("its session goes with its pod, since its host has no `claim`; cancel it, and start another")
	case rewind && isRemote(h):
		return refuse("work on another host cannot be rewound; drop --rewind")
	case rewind && m.Checkout == "":
		return refuse("it is in no git repository, so nothing knows what it changed; drop --rewind")
	case rewind && len(run.Facts(folder).Overlaps) > 0:
		return refuse("other runs have shared its tree, and their work cannot be told from its own; drop --rewind")
	}
	if isRemote(h) {
		report, err := h.Status(ctx)
		if err != nil {
			return err
		}
		if report.SessionID == nil || report.State != contracts.Done && contracts.Value(report.Execution).Activity == nil {
			return refuse("its agent on " + report.Host + " has not begun, so its session may not be stored; try again in a moment")
		}
	}
	_, err := s.Assign(m)
	return err
}

func isRemote(h run.Handle) bool { return contracts.IsRemote(h.Metadata().Format) }

// note adds to the journal of a live run on this machine.
func note(h run.Handle, folder journal.Folder, e contracts.Entry) error {
	if h.Metadata().Format != contracts.RunFormat || run.Finished(folder) {
		return nil
	}
	e.T = contracts.Now()
	defer failpoint.At(string(e.Step))
	return journal.Append(folder.Path(journal.JournalFile), e)
}

// tellEarly leaves the last message for the prompt of a run whose space is yet to be made, since a stop would undo
// its setup. It returns nil if it came too late for that.
func tellEarly(h run.Handle, folder journal.Folder) (*contracts.Started, error) {
	m := h.Metadata()
	if isRemote(h) || m.Space == nil || m.ParentRunID != nil || !run.Supervised(folder) {
		return nil, nil
	}
	r, before := read(folder), Early(folder)
	for i := len(r.all) - len(r.open); i < len(r.all); i++ {
		if err := note(h, folder, contracts.Entry{Step: contracts.Told, Index: i}); err != nil {
			return nil, err
		}
	}
	if Early(folder) == before {
		return nil, nil
	}
	started := &contracts.Started{RunID: h.ID(), Harness: m.Harness, State: contracts.Starting, RunDir: string(folder), Space: m.Space}
	return started, commit(folder, entry{Step: early})
}

func stop(ctx context.Context, h run.Handle, folder journal.Folder, next string) error {
	LetSave(ctx, h)
	if err := note(h, folder, contracts.Entry{Step: contracts.Steered, RunID: next}); err != nil {
		return err
	}
	return h.Cancel(ctx)
}

// LetSave gives a CLI that has only just begun the time to store its session.
func LetSave(ctx context.Context, h run.Handle) {
	report, err := h.Offline().Status(ctx)
	if err == nil && report.State.Live() && report.Execution != nil && report.Execution.Activity == nil {
		const margin = 100 * time.Millisecond
		run.Pause(ctx, min(time.Until(report.Execution.LastEventAt.Add(status.SaveTime)), status.SaveTime)+margin)
	}
}

// goOn starts the run that hears the open messages of one that has ended.
func (s Steering) goOn(ctx context.Context, h run.Handle, folder journal.Folder) (*contracts.Started, error) {
	m, open := h.Metadata(), read(folder).open
	a, err := s.Assign(m)
	if err != nil {
		return nil, err
	}
	a.RunID, a.Steered, a.Rewind = open[len(open)-1].Next, true, toRewind(folder)
	// The work stays its first caller's, whoever steers it.
	a.Caller = &run.Caller{RunID: contracts.Value(m.CallerRunID), Depth: max(m.Depth-1, 0)}
	task := brief(open, a.Rewind != "", run.Facts(folder).Cancel != nil || isRemote(h))
	started, err := run.Start(ctx, s.Store, contracts.Request{Resume: h.ID(), Agent: contracts.Value(m.Agent), Task: &task}, a)
	if started != nil {
		_ = commit(folder, entry{Step: continued, Next: started.RunID}) // The run's folder says the same.
	}
	return started, err
}

// toRewind returns the store of the change that the next run takes back, or nothing.
// A run that was stopped before it did anything stands for the one before it.
func toRewind(folder journal.Folder) string {
	wanted := false
	for _, f := range slices.Backward(append(Before(folder), folder)) {
		wanted = wanted || slices.ContainsFunc(read(f).open, func(e entry) bool { return e.Rewind })
		known := run.Facts(f)
		changed := contracts.Value(contracts.Value(known.After).Changes).Paths
		if len(changed) == 0 && !known.Acted() {
			continue
		}
		if wanted {
			return run.PatchStore(f)
		}
		break
	}
	return ""
}

// brief opens with the messages, since lists show the start of a task.
func brief(open []entry, rewinds, interrupted bool) string {
	var parts []string
	for _, e := range open {
		// A steer that failed is often repeated.
		if !slices.Contains(parts, e.Message) {
			parts = append(parts, e.Message)
		}
	}
	if interrupted {
		parts = append(parts, "You were interrupted to be given the message above. Go on with your task in the light of it; "+
			"where they differ, the message comes first.")
	}
	if rewinds {
		parts = append(parts, "What you changed since your last instructions has been taken back out of the working directory.")
	}
	return strings.Join(parts, "\n\n")
}
