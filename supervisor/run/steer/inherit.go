package steer

import (
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor/run"
)

// Inherit adds to a run's measurement the rules that were broken before it was steered into being.
// Otherwise a steer would make such work acceptable.
func Inherit(m *contracts.Meta, folder journal.Folder, changes *contracts.Changes) {
	if m.ParentRunID == nil {
		return
	}
	var paths []string
	for _, before := range Before(folder) {
		was, err := run.ReadResult(before)
		if err != nil || !status.Launched(&was.Result) {
			continue
		}
		paths = append(paths, was.DirtyPathsChanged...)
		if contracts.Value(was.HeadChanged) {
			changes.HeadChanged = new(true)
		}
		if contracts.Value(was.IndexChanged) {
			changes.IndexChanged = new(true)
		}
		for _, shared := range was.SharedGitChanges {
			if !slices.Contains(changes.Shared, shared) {
				changes.Shared = append(changes.Shared, shared)
			}
		}
		changes.Complete = changes.Complete && (was.CoverageComplete || m.Permission != contracts.Sandbox)
	}
	if m.Permission == contracts.Sandbox && changes.Paths != nil {
		changes.Paths = append([]string{}, distinct(append(paths, changes.Paths...))...)
	} else if len(paths) > 0 {
		changes.Warnings = append(changes.Warnings, "before it was steered, it changed "+plaintext.Some(distinct(paths))+
			"; `delegate diff` shows all of the work")
	}
}

func distinct(paths []string) []string { return slices.Compact(slices.Sorted(slices.Values(paths))) }
