package todo

import (
	"cmp"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/status/usage"
	"delegate/supervisor/flow"
	"delegate/supervisor/land"
	"delegate/supervisor/run"
)

// Tries tells what came of each agent's work on each piece that has ended, for the pieces that these runs belong to.
// rows has the oldest first.
func (r *Reader) Tries(rows []contracts.Listed) (tries []usage.Try) {
	known, flows := map[string]contracts.Listed{}, map[string]bool{}
	inSpace := map[string][]contracts.Listed{}
	for _, row := range rows {
		known[row.RunID] = row
		if row.FlowID != nil {
			flows[*row.FlowID] = true
		} else if row.InSpace {
			first := firstInSpace(r.Store.Folder(row.RunID))
			inSpace[first] = append(inSpace[first], row)
		}
	}
	for id := range flows {
		tries = append(tries, r.itemTries(r.Store.Folder(id), known)...)
	}
	for _, runs := range inSpace {
		last := runs[len(runs)-1]
		stored, err := run.ReadResult(r.Store.Folder(last.RunID))
		// Work that has become an item is counted there.
		if err != nil || r.Latest(last.RunID) != last.RunID {
			continue
		}
		record, _ := land.Read(r.Store, last.RunID)
		tries = append(tries, triesOf(runs, last.RunID, status.Accept(&stored.Result) == nil, record != nil && record.Commit != nil)...)
	}
	return tries
}

func (r *Reader) itemTries(folder journal.Folder, known map[string]contracts.Listed) (tries []usage.Try) {
	f, err := flow.Open(folder)
	if err != nil {
		return nil
	}
	report, err := f.Report()
	if err != nil {
		return nil
	}
	attempts := map[string][]contracts.Listed{}
	taskOf := map[string]string{}
	for _, t := range report.Tasks {
		for _, a := range t.Attempts {
			if row, kept := known[a.RunID]; kept {
				attempts[t.Name], taskOf[a.RunID] = append(attempts[t.Name], row), t.Name
			}
		}
	}
	for _, item := range report.Items {
		if !item.Ended || item.Paused || len(item.Tasks) == 0 {
			continue
		}
		p, version := r.readLanding(&Piece{ItemReport: item}), contracts.Value(item.RunID)
		builder := cmp.Or(taskOf[version], item.Tasks[0])
		tries = append(tries, triesOf(attempts[builder], version, p.Accepted, p.State == contracts.ItemLanded)...)
	}
	return tries
}

// triesOf gives a try for each agent among a piece's runs. version is the run that left the piece as it is.
func triesOf(runs []contracts.Listed, version string, accepted, landed bool) (tries []usage.Try) {
	for _, row := range runs {
		at := slices.IndexFunc(tries, func(t usage.Try) bool { return usage.AgentOf(t.First) == usage.AgentOf(row) })
		if at < 0 {
			at, tries = len(tries), append(tries, usage.Try{First: row, PassedFirst: accepted && row.RunID == version})
		}
		tries[at].Landed = tries[at].Landed || landed && row.RunID == version
	}
	return tries
}
