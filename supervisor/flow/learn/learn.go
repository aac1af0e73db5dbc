// Package learn keeps the memories of a flow's work in step with its journal: one entry
// for each item, or in a flow without items for each task that is no review.
package learn

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/contracts/memo"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/memory"
	"delegate/supervisor/run"
)

const (
	file   = "remembered.json"
	format = "delegate-task.remembered.v1"
)

// remembered says what was last stored of each entry, so that a memory is opened only for news.
type remembered struct {
	Format  string            `json:"format"`
	Entries map[string]string `json:"entries"`
}

// piece is an entry, and the attempts that it tells of.
type piece struct {
	memo.Entry
	// version left the work, and author is the last attempt on the way there that had a memory.
	version, author *fold.Attempt
	// lead is the task whose prompt says what the work is.
	lead *fold.Task
	// undecided work gets no entry of its own accord, but one that it has must not stand.
	undecided bool
}

// Sync stores the entries that have changed. It needs the flow's lock. What a crash or a failure leaves undone, the next call does.
func Sync(flow journal.Folder, s *engine.State) error {
	if !HasMemory(s) {
		return nil
	}
	// If that file is lost, each entry is offered again, and Put knows it.
	old, _ := journal.ReadJSON[remembered](flow.Path(file))
	now := remembered{Format: format, Entries: map[string]string{}}
	maps.Copy(now.Entries, old.Entries)
	var failure error
	for _, p := range pieces(s) {
		stamp := fmt.Sprintf("%s %s %t %x", p.version.RunID, p.Verdict, p.Discarded, crc32.ChecksumIEEE([]byte(p.Reason)))
		// Work that the flow has adopted has an entry already.
		adopted := contracts.Value(s.Attempt(p.ID).Result).Adopted
		if old.Entries[p.ID] == stamp || p.undecided && old.Entries[p.ID] == "" && !adopted {
			continue
		}
		m, err := memory.Of(flow.Store().Folder(p.author.RunID))
		if m != "" {
			p.Task = p.task(flow.Store(), s)
			err = m.Put(p.Entry)
		}
		if m != "" && adopted && err == nil {
			err = markOrigin(m, flow.Store().Folder(p.ID), p.Discarded)
		}
		if failure = cmp.Or(failure, err); err == nil {
			now.Entries[p.ID] = stamp
		}
	}
	if maps.Equal(old.Entries, now.Entries) {
		return failure
	}
	return errors.Join(failure, journal.Replace(flow.Path(file), now))
}

// markOrigin has the rest of an adopted run's work share its fate: the earlier runs of its space, or its flow's other tasks.
func markOrigin(m memory.Memory, adopted journal.Folder, discarded bool) error {
	if result, err := run.ReadResult(adopted); err == nil && result.FlowID != nil {
		return m.SetFlowDiscarded(*result.FlowID, discarded)
	}
	return run.RememberDiscarded(adopted, discarded)
}

// HasMemory reports whether any of a flow's attempts has a memory.
func HasMemory(s *engine.State) bool { return slices.ContainsFunc(s.Attempts, hasMemory) }

func hasMemory(a *fold.Attempt) bool {
	return a.Result != nil && a.Result.Memory != "" && a.Result.Launched
}

func pieces(s *engine.State) (all []piece) {
	states := s.TaskStates()
	add := func(p piece, tasks []*fold.Task) {
		if p.describe(s, tasks) {
			all = append(all, p)
		}
	}
	for _, it := range s.Items {
		add(ofItem(s, it, states), it.Tasks)
	}
	// The attempts also lead to the tasks that a reset has abandoned.
	for _, a := range s.Attempts {
		if t := a.Task; a == t.Attempts[0] && t.ItemOf() == nil && t.Reviews == "" && t != s.Final {
			add(ofTask(s, t, states), append([]*fold.Task{t}, t.Reviewers()...))
		}
	}
	return all
}

func ofItem(s *engine.State, it *fold.Item, states fold.TaskStates) piece {
	r := s.ReportItem(it, states, time.Now())
	p := piece{version: s.Version(it), lead: it.Builder, undecided: !r.Ended}
	p.Work, p.Discarded = r.ID, r.State == contracts.ItemDiscarded
	switch {
	case !r.Ended:
		p.Verdict, p.Reason = memo.Pending, "it was sent back, and is under way again"
	case r.Accepted:
		p.Verdict = memo.Accepted
	default:
		p.Verdict, p.Reason = memo.NotAccepted, cmp.Or(contracts.Value(r.Detail), contracts.Value(r.Reason))
	}
	return p
}

func ofTask(s *engine.State, t *fold.Task, states fold.TaskStates) piece {
	p := piece{version: s.Winner(t), lead: t}
	for _, a := range slices.Backward(t.Attempts) {
		if p.version == nil && contracts.Value(a.Result).Launched {
			p.version = a
		}
	}
	p.Work = s.Meta.FlowID
	p.Verdict, p.Discarded = memo.NotAccepted, s.Discarded && !s.Applied
	if !s.Has(t) {
		p.Reason = "its task was abandoned"
		return p
	}
	switch d := states.Of(t); {
	case fold.Unfinished(d) && s.End == nil:
		p.Verdict, p.Reason, p.undecided = memo.Pending, "its task is under way again", true
	case d.ByHand:
		p.Reason = "its task was set by hand to " + fold.Describe(d)
	case s.Winner(t) == nil:
		p.Reason = cmp.Or(d.Detail, fold.Describe(d))
	case s.End == nil:
		p.Verdict, p.Reason = memo.Pending, "its task completed, and its flow has yet to end"
	case s.End.Status != contracts.Successful:
		p.Reason = "its task completed, but its flow ended as " + string(s.End.Status) + ": " + s.End.Detail
	default:
		p.Verdict = memo.Accepted
	}
	return p
}

// describe fills in what the attempts tell, and reports whether the piece has a memory at all.
func (p *piece) describe(s *engine.State, tasks []*fold.Task) bool {
	for a := p.version; a != nil; a = s.Previous(&a.Dispatch) {
		if hasMemory(a) {
			p.author, p.Lessons = cmp.Or(p.author, a), append(p.Lessons, a.Result.Lessons...)
		}
	}
	if p.author == nil {
		return false
	}
	for _, t := range tasks {
		if len(t.Attempts) > 0 {
			p.ID = cmp.Or(p.ID, t.Attempts[0].RunID)
		}
		// Earlier steps and reviewers may fill the places that the author has left.
		if a := s.Winner(t); a != nil && t != p.version.Task {
			p.Lessons = append(p.Lessons, a.Result.Lessons...)
		}
	}
	r := p.version.Result
	p.Harness, p.Summary, p.Paths = p.author.Harness, p.author.Result.Summary, r.Paths
	p.FailedCheck = contracts.Value(status.FirstFailed(r.Verify)).Command
	return true
}
