// Package ids finds the run or the flow that a short id stands for.
package ids

import (
	"errors"
	"os"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
	"delegate/supervisor/space/apply"
)

// Last stands for this repository's newest run or flow.
const Last = "last"

// Kind is what an id may name.
type Kind string

// The kinds of id.
const (
	AnyID  Kind = "run or flow"
	RunID  Kind = "run"
	FlowID Kind = "flow"
)

// listers says, for an error's hint, which commands show each kind.
var listers = map[Kind]string{
	AnyID:  "`delegate list` and `delegate flow list` show",
	RunID:  "`delegate list` shows",
	FlowID: "`delegate flow list` shows",
}

// Finder looks in one runs folder. IsHere says which work may be the last.
type Finder struct {
	Store  journal.Store
	IsHere run.Filter
}

// Resolve turns six hex digits, or for a caller that only reads `last`, into the
// id of a run or a flow. Anything else passes through, for its user to judge.
func (f Finder) Resolve(kind Kind, id string, readOnly bool) (string, error) {
	if short, item := journal.SplitItem(id); item != "" && journal.IsSuffix(short) {
		flowID, err := f.Resolve(FlowID, short, readOnly)
		if err != nil {
			if kept := backedUp(id); len(kept) == 1 {
				return kept[0], nil
			}
		}
		return flowID + "." + item, err
	}
	if id != Last && !journal.IsSuffix(id) {
		return id, nil
	}
	if id == Last && !readOnly {
		return "", contracts.Refusef("`last` is only for commands that read, since another %s may have started meanwhile; "+
			"give the id or its last six digits, which `delegate status last` shows", kind)
	}
	ids, err := f.ids(kind)
	if err != nil {
		return "", err
	}
	if id == Last {
		if newest := f.newest(ids); newest != "" {
			return newest, nil
		}
		return "", contracts.Refusef("there is no last %s in this repository; %s those of every repository", kind, listers[kind])
	}
	ids = slices.DeleteFunc(ids, func(full string) bool { return !strings.HasSuffix(full, id) })
	if len(ids) == 0 && kind == AnyID {
		ids = backedUp(id)
	}
	switch len(ids) {
	case 0:
		return "", contracts.Refusef("unknown %s %s: no id in %s ends in it; %s them", kind, id, f.Store, listers[kind])
	case 1:
		return ids[0], nil
	}
	return "", contracts.Refusef("%s is ambiguous; give one of %s", id, strings.Join(ids, ", "))
}

// backedUp returns the applied work that a short id may mean, since an apply can be reverted after a prune.
func backedUp(short string) []string {
	return slices.DeleteFunc(apply.BackedUp(), func(full string) bool {
		owner, _ := journal.SplitItem(full)
		return !strings.HasSuffix(full, short) && !strings.HasSuffix(owner, short)
	})
}

// ids lists the stored ids of a kind, oldest first to the second.
func (f Finder) ids(kind Kind) ([]string, error) {
	switch kind {
	case RunID:
		return f.Store.Runs()
	case FlowID:
		return f.Store.Flows()
	}
	runs, runsErr := f.Store.Runs()
	flows, flowsErr := f.Store.Flows()
	ids := append(runs, flows...)
	slices.SortFunc(ids, journal.CompareIDs)
	return ids, errors.Join(runsErr, flowsErr)
}

// newest reads back only to the end of the second in which it finds one. A
// flow's own runs do not count, or the flow could never be the last, and neither
// does what another run has started.
func (f Finder) newest(ids []string) (found string) {
	var began contracts.Time
	var second string
	for _, id := range slices.Backward(ids) {
		parsed, _ := journal.ParseID(id)
		if found != "" && parsed.Stamp != second {
			break
		}
		row := f.describe(id)
		newer := found == "" || row.StartedAt.After(began.Time)
		if newer && row.FlowID == nil && f.IsHere(row.Checkout, row.Cwd, row.Repos) && !f.nestedElsewhere(id) {
			found, began, second = id, row.StartedAt, parsed.Stamp
		}
	}
	return found
}

// nestedElsewhere reports whether a run other than the one that we are in started id.
func (f Finder) nestedElsewhere(id string) bool {
	caller := run.CallerOf(f.Store.Folder(id))
	return caller != "" && caller != os.Getenv(proc.RunIDVar)
}

// describe gives a flow the row of a run, with its objective for a task.
func (f Finder) describe(id string) contracts.Listed {
	if !journal.IsFlow(id) {
		return run.Describe(f.Store.Folder(id))
	}
	row := flow.Describe(f.Store.Folder(id))
	return contracts.Listed{
		RunID: id, Harness: journal.FlowKind, State: row.State, Status: row.Status, StartedAt: row.StartedAt,
		ElapsedS: row.ElapsedS, Task: row.Objective, Cwd: row.Cwd, Checkout: row.Checkout, Why: row.Why, Repos: row.Repos,
	}
}

// Matching describes, newest first, up to most of the runs or flows whose id or
// six hex digits begin with prefix. RunID is then the form that matched.
func (f Finder) Matching(kind Kind, prefix string, most int) (rows []contracts.Listed, err error) {
	ids, err := f.ids(kind)
	for _, id := range slices.Backward(ids) {
		parsed, _ := journal.ParseID(id)
		whole := strings.HasPrefix(id, prefix)
		if len(rows) < most && (whole || strings.HasPrefix(parsed.Suffix, prefix)) {
			row := f.describe(id)
			if !whole {
				row.RunID = parsed.Suffix
			}
			rows = append(rows, row)
		}
	}
	return rows, err
}
