package flow

import "delegate/contracts"

// Covered returns the runs of a finished flow whose work needs no copy of its own:
// it is in the merged patch, lost to work that is, or has been given up.
func (f *Flow) Covered() (ids []string) {
	for _, a := range f.attempts {
		if f.discarded || a.task.completed() || contracts.Value(f.terminal).Status == contracts.Successful {
			ids = append(ids, a.RunID)
		}
	}
	return ids
}
