package serve

import (
	"context"
	"os"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
)

// fetch lists what the client needs of a finished run.
func fetch(ctx context.Context, folder journal.Folder, proofLogs bool) (files []wire.File, _ error) {
	h, err := run.Open(folder)
	if err != nil {
		return nil, err
	}
	_ = disk.RemoveAll(folder.Path(payloadDir)) // Nothing reads it any more.
	entries, err := os.ReadDir(string(folder))
	if err != nil {
		return nil, err
	}
	names := []string{wire.OutboxFile}
	for _, entry := range entries {
		if wire.IsRunFile(entry.Name()) || proofLogs && wire.IsProofLog(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	var changes []change.File
	if own, err := change.Load(folder.Path(journal.GitDir)); err == nil {
		names = append(names, change.StoreFile(journal.GitDir))
		changes = own.Changes
	}
	if earlier := run.EarlierIDs(folder); len(earlier) > 0 {
		all, err := saveCumulative(ctx, h, folder, earlier)
		if err != nil {
			return nil, err
		}
		names = append(names, change.StoreFile(wire.CumulativeDir), wire.EarlierFile)
		changes = append(changes, all.Changes...)
	}
	for _, name := range names {
		if f, ok := wire.FileAt(name, folder.Path(name), 0); ok {
			files = append(files, f)
		}
	}
	return append(files, largeFiles(changes)...), nil
}

// saveCumulative stores the patch of the run's whole space, which the client could not put together.
func saveCumulative(ctx context.Context, h run.Handle, folder journal.Folder, earlier []string) (change.Set, error) {
	all, err := h.Changes(ctx, true)
	if contracts.Is[contracts.BadInput](err) || contracts.Is[contracts.Rejected](err) ||
		contracts.Is[contracts.Pending](err) || contracts.Is[contracts.NewerFormat](err) {
		// The result must still be delivered, and its own patch must not pass for the whole.
		all, _ = h.Changes(ctx, false)
		all.Gaps = append(all.Gaps, "it lacks the work of the earlier runs of its space: "+err.Error())
		earlier = nil
	} else if err != nil {
		return all, err
	}
	if err := all.Save(folder.Path(wire.CumulativeDir)); err != nil {
		return all, err
	}
	return all, journal.WriteJSON(folder.Path(wire.EarlierFile), earlier)
}

// largeFiles offers the content that a patch leaves in the work tree, while it is there.
func largeFiles(changes []change.File) (files []wire.File) {
	for _, c := range changes {
		name, ok := wire.LargeFile(c.After.Sum)
		if !ok || c.After.Kept() || slices.ContainsFunc(files, func(f wire.File) bool { return f.Name == name }) {
			continue
		}
		if f, ok := wire.FileAt(name, string(c.After.From), 0); ok && f.Size == c.After.Size {
			files = append(files, f)
		}
	}
	return files
}
