package flow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/supervisor/remote"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// OpenRemote returns nil unless the folder is a remote run's. If that is an
// attempt, every connection to its host also carries its mail.
func OpenRemote(folder journal.Folder) *remote.Run {
	r := remote.Open(folder)
	if r != nil && r.Meta.FlowID != nil {
		r.Post = Excerpt(folder.Store().Folder(*r.Meta.FlowID), contracts.Value(r.Meta.TaskID))
	}
	return r
}

// Excerpt is what every connection to the host of a task carries of its flow.
func Excerpt(flow journal.Folder, task string) run.Excerpt {
	e := &excerpt{flow: flow, task: task, lines: map[string][]json.RawMessage{}}
	e.log.Path, e.mail.Path = flow.Path(journal.JournalFile), flow.Path(mailFile)
	return e
}

// excerpt is a flow as a worker on another host sees it: who is in it and how
// they stand, and the worker's own mail. There it opens like any flow.
type excerpt struct {
	flow  journal.Folder
	task  string
	log   journal.Tail[contracts.FlowEntry]
	mail  journal.Tail[contracts.MailEntry]
	lines map[string][]json.RawMessage
}

func (x *excerpt) Meta() ([]byte, error) {
	m, err := journal.ReadJSON[contracts.FlowMeta](x.flow.Path(journal.MetaFile))
	if err != nil {
		return nil, err
	}
	return journal.Encode(contracts.FlowMeta{
		Format: m.Format, FlowID: m.FlowID, ByHand: true, StartedAt: m.StartedAt,
		Plan: contracts.Plan{Workspace: m.Plan.Workspace, Tasks: outline(m.Plan.Tasks)},
	})
}

// outline leaves of tasks what an address can name.
func outline(tasks []contracts.Task) (bare []contracts.Task) {
	for _, t := range tasks {
		agents := make([]contracts.Agent, len(t.Agents))
		for i, a := range t.Agents {
			agents[i].Harness = a.Harness
		}
		bare = append(bare, contracts.Task{Name: t.Name, Needs: t.Needs, FanIn: t.FanIn, Race: t.Race, Agents: agents})
	}
	return bare
}

func (x *excerpt) Journals() (map[string][]json.RawMessage, error) {
	logErr := x.log.Read(func(e contracts.FlowEntry) {
		bare := contracts.FlowEntry{T: e.T, Step: e.Step, Task: e.Task, RunID: e.RunID, Tasks: outline(e.Tasks), Dispatch: e.Dispatch, Status: e.Status}
		if out := e.Outcome; out != nil {
			bare.Outcome = &contracts.Outcome{Status: out.Status, Primary: out.Primary}
		}
		if m := e.Mark; m != nil {
			bare.Mark = &contracts.Mark{State: m.State, RunID: m.RunID, Skipped: m.Skipped, Collateral: m.Collateral, ByHand: m.ByHand}
		}
		// No supervisor is there, which would make the flow read as lost.
		if e.Step != contracts.FlowSupervised {
			x.lines[journal.JournalFile] = append(x.lines[journal.JournalFile], encodeLine(bare))
		}
	})
	mailErr := x.mail.Read(func(e contracts.MailEntry) {
		m := contracts.Value(e.Message)
		// The news of a task's end or gate bears its name, and is the coordinator's.
		own := m.From == x.task && e.Outbox != ""
		if own || e.Box == x.task || e.Step == contracts.MailReset || slices.Contains(e.Recipients, x.task) {
			x.lines[mailFile] = append(x.lines[mailFile], encodeLine(e))
		}
	})
	return x.lines, errors.Join(logErr, mailErr)
}

func encodeLine[T any](entry T) json.RawMessage {
	line, _ := json.Marshal(entry) // It was read from JSON.
	return line
}

// excerptFor returns where the run that we are in has its excerpt of a flow on
// another machine, if it has one.
func excerptFor(store journal.Store, flowID string) (journal.Folder, bool) {
	own, err := store.Find(os.Getenv(proc.RunIDVar))
	folder := remote.PostFolder(own, flowID)
	return folder, err == nil && folder.Has(journal.MetaFile)
}

// Offline keeps this use of the flow from connecting to other hosts on the way.
func (f *Flow) Offline() { f.reached = true }

// away returns the live attempts whose results are still on other hosts.
func (f *Flow) away() (runs []*remote.Run) {
	for _, a := range f.live() {
		if a.Host == "" {
			continue
		}
		if r := OpenRemote(f.Store().Folder(a.RunID)); r != nil && !r.Home() {
			runs = append(runs, r)
		}
	}
	return runs
}

// reachHosts exchanges mail with the attempts on other hosts, and brings home those
// that have ended. A scheduler does that all the time, and a failure is kept in the
// run's folder.
func (f *Flow) reachHosts(ctx context.Context) {
	runs := f.away()
	if f.reached = true; len(runs) == 0 || f.supervised() {
		return
	}
	var all sync.WaitGroup
	for _, r := range runs {
		all.Go(func() {
			ctx, cancel := ctx, func() {}
			// A host that is down must not hold up every command for long.
			if r.Glance().State == contracts.Unreachable {
				ctx, cancel = context.WithTimeout(ctx, time.Second)
			}
			defer cancel()
			_, _ = r.Collect(ctx, false)
		})
	}
	all.Wait()
}

// forward takes the coordinator's mail to those of its recipients that are on other hosts.
func (f *Flow) forward(ctx context.Context, sent *contracts.Sent) {
	isAway := func(a *attempt) bool {
		return a.Host != "" && slices.Contains(contracts.Value(sent).Recipients, a.task.Name)
	}
	if worker, _ := f.worker(); worker == nil && slices.ContainsFunc(f.live(), isAway) {
		f.reachHosts(ctx)
	}
}

// unreachable says, by task, why an attempt's host could last not be reached.
func (f *Flow) unreachable() map[string]string {
	why := map[string]string{}
	for _, r := range f.away() {
		if seen := r.Glance(); seen.State == contracts.Unreachable {
			why[contracts.Value(r.Meta.TaskID)] = seen.Why
		}
	}
	return why
}

// errUnreachable is the error of a flow that waits for such a host, or nil.
func (f *Flow) errUnreachable() error {
	why := f.unreachable()
	for _, t := range f.tasks {
		if why[t.Name] != "" {
			return contracts.Errorf[contracts.OutOfReach]("%s waits for its task %s: %s", f.ID(), t.Name, why[t.Name])
		}
	}
	return nil
}

// takeFromHosts notes that the work of some attempts on other hosts is in the flow's
// patch or is not wanted, so that `prune` may take them. It returns their runs.
func (f *Flow) takeFromHosts(taken func(*attempt) bool) (runs []*remote.Run, err error) {
	for _, a := range f.attempts {
		if a.Host == "" || !taken(a) {
			continue
		}
		if r := remote.Open(f.Store().Folder(a.RunID)); r != nil {
			if err := r.MarkTaken(true); err != nil {
				return nil, fmt.Errorf("noting that the work of %s is taken: %w", r.ID(), err)
			}
			runs = append(runs, r)
		}
	}
	return runs, nil
}

// releaseOnHosts removes those runs' spaces. What it cannot, `prune` does.
func releaseOnHosts(ctx context.Context, runs []*remote.Run, force bool) []space.Released {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return remote.ReleaseAll(ctx, runs, force)
}
