package supervisor

import (
	"context"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/create"
	"delegate/supervisor/run"
)

// Continue steers a piece of work, or sends it back, and returns what to wait for. Finished
// work that is no item becomes one, so that it goes through the same loop.
func (d *Service) Continue(ctx context.Context, id string, g contracts.Again) (*contracts.FlowStarted, error) {
	message, err := checkMessage(g.Message, g.Data)
	if err != nil && (g.Cause != contracts.ForEdit || g.Message != "") {
		return nil, err
	}
	g.Message, g.Data = message, strings.ToValidUTF8(g.Data, "\uFFFD")
	id = d.Latest(id)
	flowID, task := id, ""
	if !journal.IsFlow(id) {
		h, err := d.open(id)
		if err != nil {
			return nil, err
		}
		flowID, task = contracts.Value(h.Metadata().FlowID), contracts.Value(h.Metadata().TaskID)
	}
	if flowID == "" {
		return d.adopt(ctx, id, g)
	}
	f, err := d.Flow(flowID)
	if err != nil {
		return nil, err
	}
	if task == "" && len(f.Meta.Plan.Items) == 0 && flow.Describe(f.Folder).State == contracts.Done {
		return d.adopt(ctx, id, g)
	}
	return f.Continue(ctx, task, g)
}

// checkMessage returns a person's message as it is passed on. data is what comes with it.
func checkMessage(message, data string) (string, error) {
	message = strings.ToValidUTF8(strings.TrimSpace(message), "\uFFFD")
	switch {
	case message == "" || strings.ContainsRune(message, 0):
		return "", contracts.Refusef("the message is empty or holds a NUL byte; say in plain text what the agent is to do")
	case len(message)+len(data) > 1<<20:
		return "", contracts.Refusef("the message is over 1 MiB; put the material in a file and name that file")
	}
	return message, nil
}

// adopt has a new flow go on with the work of a finished run or flow, whose ids then mean that flow's item.
func (d *Service) adopt(ctx context.Context, id string, g contracts.Again) (*contracts.FlowStarted, error) {
	w, err := d.latestWork(ctx, id)
	if err != nil {
		return nil, err
	}
	ids := []string{id}
	if w.FlowHandle == nil {
		if later := w.LaterRuns(); len(later) > 0 {
			return d.Continue(ctx, later[len(later)-1].ID(), g)
		}
		ids = append(ids, run.EarlierIDs(d.store.Folder(id))...)
	}
	lock, err := journal.Acquire(ctx, d.store.Folder(id).Path(continuedLock))
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	if latest := d.Latest(id); latest != id {
		return d.Continue(ctx, latest, g)
	}
	adopted, err := w.ForAdoption(ctx, g.Cause)
	if err != nil {
		return nil, err
	}
	adopted.Again = g
	if found, err := d.Pieces(ctx, w.ID); err == nil {
		adopted.Landed = contracts.Value(found[0].Commit)
		if w.FlowHandle == nil {
			adopted.Branch = contracts.Value(found[0].Branch)
		}
	}
	c, err := run.LoadConfig(w.Origin)
	if err != nil {
		return nil, err
	}
	started, err := create.Adopt(ctx, d.store, adopted, c)
	for _, id := range ids {
		if folder := d.store.Folder(id); err == nil && journal.Exists(string(folder)) {
			err = journal.Replace(folder.Path(continuedFile), continued{continuedFormat, started.FlowID})
		}
	}
	return started, err
}
