package memory

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"delegate/adapters/envelope"
	"delegate/contracts"
	"delegate/contracts/memo"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status"
)

// The bounds on a stored entry, in runes and in paths.
const (
	maxText   = 1000
	maxPhrase = 300
	maxPaths  = 50
)

// Learn adds the entry of a run that is in no flow, or warns in its result that it could not. It comes
// before the result is published, and may be repeated, so a crash neither loses an entry nor doubles it.
func Learn(store journal.Store, m *contracts.Meta, r *contracts.Result) {
	if m.MemoryWarning != "" {
		r.Warnings = append(r.Warnings, m.MemoryWarning)
	}
	// A steered run's work goes on in the next one.
	if m.MemoryDir == "" || m.FlowID != nil || !status.Launched(r) || r.Provenance.Primary == contracts.BySteer {
		return
	}
	e := memo.Entry{
		Line: memo.Line{ID: r.RunID}, Work: r.RunID, Follows: contracts.Value(r.ParentRunID), Harness: r.Harness,
		Task: r.Task, Verdict: memo.Accepted, Paths: r.DirtyPathsChanged,
		FailedCheck: contracts.Value(status.FirstFailed(r.Verify)).Command, Summary: r.Summary, Lessons: r.Lessons,
	}
	if no := status.Accept(r); no != nil {
		e.Verdict, e.Reason = memo.NotAccepted, no.Reason
		if r.Status != contracts.Successful {
			e.Reason = cmp.Or(r.StatusReason, no.Reason)
		}
	}
	for e.Follows != "" {
		parent, err := journal.ReadJSON[contracts.Result](store.Folder(e.Follows).Path(journal.ResultFile))
		if err != nil || parent.Provenance.Primary != contracts.BySteer {
			break
		}
		e.Task, e.Follows = parent.Task+" Then: "+e.Task, contracts.Value(parent.ParentRunID)
		e.Paths = slices.Concat(parent.DirtyPathsChanged, e.Paths)
	}
	if err := Memory(m.MemoryDir).Put(e); err != nil {
		r.Warnings = append(r.Warnings, err.Error())
	}
	failpoint.At("remembered")
}

// Of returns the memory that a run has, or nothing.
func Of(run journal.Folder) (Memory, error) {
	m, err := journal.ReadJSON[contracts.Meta](run.Path(journal.MetaFile))
	if journal.Transient(err) {
		return "", err
	}
	return Memory(m.MemoryDir), nil
}

// Put stores an entry in the place of any with its id, unless that was forgotten.
func (m Memory) Put(e memo.Entry) error {
	e = cleaned(e)
	return m.update(e.ID, func(*memo.Entry) *memo.Entry { return &e })
}

// SetDiscarded notes in a run's entry, if it has one, whether its work is given up.
func SetDiscarded(run journal.Folder, discarded bool) error {
	m, err := Of(run)
	if m == "" {
		return err
	}
	return m.setDiscarded(run.ID(), run.ID(), discarded)
}

// SetFlowDiscarded is SetDiscarded for the entries of a flow whose work another has taken on.
func (m Memory) SetFlowDiscarded(flowID string, discarded bool) error {
	entries, _, err := newest(m.path(entriesFile), 0, func(e memo.Entry) bool { return e.Work == flowID })
	for _, e := range slices.Backward(entries) {
		err = errors.Join(err, m.setDiscarded(e.ID, flowID, discarded))
	}
	return err
}

// setDiscarded leaves alone an entry that has become another work's.
func (m Memory) setDiscarded(id, work string, discarded bool) error {
	return m.update(id, func(old *memo.Entry) *memo.Entry {
		if old == nil || old.Work != work {
			return nil
		}
		e := *old
		e.Discarded = discarded
		return &e
	})
}

// update appends what change makes of an entry, if that is anything new. Either may be nil.
func (m Memory) update(id string, change func(old *memo.Entry) *memo.Entry) error {
	err := m.locked(func() error {
		forgotten, err := find[memo.Line](m.path(forgottenFile), id)
		if forgotten != nil || err != nil {
			return err
		}
		old, err := find[memo.Entry](m.path(entriesFile), id)
		if err != nil {
			return err
		}
		e := change(old)
		if e == nil {
			return nil
		}
		if e.Line = contracts.Value(old).Line; reflect.DeepEqual(e, old) {
			return nil
		}
		e.Line = newLine(id)
		return journal.Commit(m.path(entriesFile), e)
	})
	if err != nil {
		return fmt.Errorf("the memory %s could not be written: %w", m.name(), err)
	}
	return nil
}

// cleaner returns a function that makes a text one short line with no secret in it.
func cleaner() func(text string, width int) string {
	redactor := logs.OwnRedactor()
	return func(text string, width int) string {
		// Dropping an escape can join the halves of a secret, and a cut can hide one from the rules.
		return plaintext.OneLine(redactor.Log(plaintext.Printable(redactor.Answer(text))), width)
	}
}

func cleaned(e memo.Entry) memo.Entry {
	clean := cleaner()
	some := func(texts []string, most int) []string {
		kept := []string{}
		for _, text := range texts {
			if text = clean(text, maxPhrase); len(kept) < most && text != "" && !slices.Contains(kept, text) {
				kept = append(kept, text)
			}
		}
		return kept
	}
	e.Task, e.Summary = clean(e.Task, maxText), clean(e.Summary, maxText)
	e.Reason, e.FailedCheck = clean(e.Reason, maxPhrase), clean(e.FailedCheck, maxPhrase)
	paths := slices.Compact(slices.Sorted(slices.Values(e.Paths)))
	e.Paths, e.MorePaths = some(paths[:min(len(paths), maxPaths)], maxPaths), max(0, len(paths)-maxPaths)
	e.Lessons = some(e.Lessons, envelope.MaxLessons)
	return e
}
