package live

import (
	"cmp"
	"context"
	"slices"

	"delegate/cmd/delegate/ui/route"
	"delegate/contracts"
	"delegate/journal"
)

// Steer is a message for the run that the person saw.
type Steer struct {
	ID      string `json:"id"`
	Message string `json:"message"`
	Rewind  bool   `json:"rewind"`
}

// Begun names what goes on after an action.
type Begun struct {
	ID       string   `json:"id"`
	Warnings []string `json:"warnings"`
}

func begun(started *contracts.FlowStarted, err error) (Begun, error) {
	return Begun{contracts.Value(started).FlowID, contracts.Value(started).Warnings}, err
}

func (l *live) steer(ctx context.Context, in Steer) (Begun, error) {
	// Two at once would both find it the latest, and the second would interrupt what the first began.
	if _, taken := l.steering.LoadOrStore(in.ID, true); taken {
		return Begun{}, contracts.Refusef("another message is on its way to %s, so this was not sent; send it to the next run", in.ID)
	}
	defer l.steering.Delete(in.ID)
	if err := l.mustBeLatest(in.ID); err != nil {
		return Begun{}, err
	}
	steered, err := l.service.Steer(ctx, in.ID, in.Message, in.Rewind)
	switch {
	case steered.Run == nil:
		return begun(steered.Flow, err)
	case err != nil && steered.Run.State == contracts.Unreachable:
		return Begun{steered.Run.RunID, append(steered.Run.Warnings, err.Error())}, nil
	}
	return Begun{steered.Run.RunID, steered.Run.Warnings}, err
}

// mustBeLatest refuses a run that another has taken over from, whose work the person has not seen.
func (l *live) mustBeLatest(id string) error {
	seen, err := l.service.Paged(id)
	if err != nil {
		return err
	}
	refusal := contracts.Refusef("%s has gone on in a later run, so nothing was sent; look at that one, and steer it", id)
	if seen.Meta.FlowID == nil {
		if l.service.Latest(id) != id {
			return refusal
		}
		return nil
	}
	f, err := l.service.Offline().Flow(*seen.Meta.FlowID)
	if err != nil {
		return err
	}
	report, err := f.Report()
	follows := func(a contracts.Attempt) bool { return contracts.Value(a.RetryOf) == id }
	for _, task := range contracts.Value(report).Tasks {
		if slices.ContainsFunc(task.Attempts, follows) {
			return refusal
		}
	}
	return err
}

// Cancel stops a run, a flow or an item. Force gives up runs whose hosts do not answer.
type Cancel struct {
	ID    string `json:"id"`
	Force bool   `json:"force"`
}

func (l *live) cancel(ctx context.Context, in Cancel) (none route.Nothing, err error) {
	// The id of a run that has ended would stop whatever has followed it.
	if !journal.IsFlow(in.ID) {
		if standing, err := l.service.Offline().Status(ctx, in.ID); err != nil || standing.State() == contracts.Done {
			return none, cmp.Or(err, contracts.Refusef("%s has ended meanwhile, so nothing was cancelled", in.ID))
		}
	}
	stop := l.service.Cancel
	if in.Force {
		stop = l.service.GiveUp
	}
	_, err = stop(ctx, in.ID)
	return none, err
}

// collect gives a lost run its result.
func (l *live) collect(ctx context.Context, in Named) (route.Nothing, error) {
	_, err := l.service.Collect(ctx, in.ID, 0)
	return route.Nothing{}, err
}

// Retry names a task of a flow, or with none the checks on its merged result.
type Retry struct {
	ID   string `json:"id"`
	Task string `json:"task"`
}

// The page asks before a retry or a resume, which stands for --live.
func (l *live) retry(ctx context.Context, in Retry) (Begun, error) {
	f, err := l.service.Flow(in.ID)
	if err != nil {
		return Begun{}, err
	} else if in.Task == "" {
		return begun(f.RetryUnnamed(ctx, true))
	}
	return begun(f.Retry(ctx, in.Task, true))
}

func (l *live) resume(ctx context.Context, in Named) (Begun, error) {
	f, err := l.service.Flow(in.ID)
	if err != nil {
		return Begun{}, err
	}
	return begun(f.Resume(ctx, true))
}
