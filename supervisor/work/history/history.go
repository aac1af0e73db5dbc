// Package history finds what has become of a repository's items, so that a backlog can be run again.
package history

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow"
)

// Entry is an item that has a key.
type Entry struct {
	contracts.ItemReport
	// Lost is true if its flow has lost its supervisor.
	Lost bool
}

const format = "delegate-task.taken.v1"

// taken is what stays of a pruned flow.
type taken struct {
	Format string      `json:"format"`
	Items  []takenItem `json:"items"`
}

type takenItem struct {
	Key     string              `json:"key"`
	ShortID string              `json:"short_id"`
	State   contracts.ItemState `json:"state"`
}

// Dir is the folder for a repository, from any of its work trees.
func Dir(store journal.Store, c git.Checkout) string {
	return store.Work("backlogs", git.Sum(c.CommonDir)[:12])
}

// Read returns a repository's items. The warnings name the flows that it cannot read.
func Read(store journal.Store, c git.Checkout) (entries []Entry, warnings []string, err error) {
	ids, err := store.Flows()
	if err != nil {
		return nil, nil, err
	}
	stored := map[string]bool{}
	for _, id := range ids {
		found, err := ofFlow(store.Folder(id), c)
		if err != nil && journal.Exists(string(store.Folder(id))) {
			warnings = append(warnings, "any items of "+id+" are not known, and may be done again: "+err.Error())
		}
		entries, stored[id+".json"] = append(entries, found...), err == nil
	}
	// These come second, since a prune writes them before it removes their flow.
	files, _ := os.ReadDir(Dir(store, c))
	for _, file := range files {
		if stored[file.Name()] || filepath.Ext(file.Name()) != ".json" {
			continue
		}
		path := filepath.Join(Dir(store, c), file.Name())
		kept, err := journal.ReadJSON[taken](path)
		if err != nil || kept.Format != format {
			warnings = append(warnings, path+" cannot be read, so the landed items that it names may be done again")
			continue
		}
		for _, it := range kept.Items {
			report := contracts.ItemReport{ShortID: it.ShortID, Item: contracts.Item{Key: it.Key}, State: it.State}
			entries = append(entries, Entry{ItemReport: report})
		}
	}
	return entries, warnings, nil
}

func ofFlow(folder journal.Folder, c git.Checkout) (entries []Entry, err error) {
	f, err := flow.Open(folder)
	if err != nil {
		return nil, err
	}
	if its, keyed := repositoryOf(f); !keyed || its.CommonDir != c.CommonDir {
		return nil, nil
	}
	report, err := f.Report()
	if err != nil {
		return nil, err
	}
	for _, it := range report.Items {
		entries = append(entries, Entry{it, report.State == contracts.Lost && !it.Ended})
	}
	return entries, nil
}

// repositoryOf finds the repository of a flow whose items have keys.
func repositoryOf(f *flow.Flow) (git.Checkout, bool) {
	if !slices.ContainsFunc(f.Meta.Plan.Items, func(it contracts.Item) bool { return it.Key != "" }) {
		return git.Checkout{}, false
	}
	return git.Locate(f.Meta.Checkout)
}

// Keep notes the landed and applied items of a flow that may be about to go.
func Keep(f *flow.Flow) error {
	c, keyed := repositoryOf(f)
	if !keyed {
		return nil
	}
	report, err := f.Report()
	if err != nil {
		return err
	}
	kept := taken{Format: format}
	for _, it := range report.Items {
		if it.Key != "" && (it.State == contracts.ItemLanded || it.State == contracts.ItemApplied) {
			kept.Items = append(kept.Items, takenItem{it.Key, it.ShortID, it.State})
		}
	}
	path := filepath.Join(Dir(f.Store(), c), f.ID()+".json")
	if len(kept.Items) == 0 {
		if err := disk.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := disk.MakePrivate(filepath.Dir(path)); err != nil {
		return err
	}
	return journal.WriteJSON(path, kept)
}
