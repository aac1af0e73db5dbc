package run

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/journal"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filledStore has enough finished runs for an index, in which every field that a list shows is set.
func filledStore(t *testing.T) (store journal.Store, ids []string) {
	store = journal.Store(t.TempDir())
	began := time.Now().Add(-time.Hour)
	result := fmt.Sprintf(`{"schema": %q, "status": "successful", "status_provenance": {"primary": "self_report"}, "unclear_status": null,
		"task": "a secret task", "cwd": "/c", "checkout": "/c", "model": "m", "agent": "a", "host": "h", "flow_id": "f", "cost_usd": 0,
		"tokens": {"total": 0}, "parent_run_id": "p", "caller_run_id": "c", "space": {"repos": [{"prefix": "../lib"}]},
		"coverage_complete": true, "started_at": %q, "ended_at": %q}`,
		contracts.ResultSchema, contracts.Time{Time: began}, contracts.Time{Time: began.Add(time.Second)})
	for i := range worthSaving {
		folder := store.Folder(journal.NewID("codex", began.Add(time.Duration(i)*time.Second)))
		must(t, os.Mkdir(string(folder), journal.DirMode))
		must(t, os.WriteFile(folder.Path(journal.ResultFile), []byte(result), journal.FileMode))
		must(t, os.Chtimes(string(folder), began, began))
		ids = append(ids, folder.ID())
	}
	return store, ids
}

func read(t *testing.T, store journal.Store) []*Entry {
	t.Helper()
	entries, err := new(Index).Read(store, true)
	must(t, err)
	return entries
}

func TestIndexSparesResultsUntilTheirFoldersChange(t *testing.T) {
	store, ids := filledStore(t)
	first := read(t, store)
	if first[0].Headline == "" || first[0].Caller != "c" || len(first[0].Repos) != 1 {
		t.Fatalf("the first entry is %+v", first[0])
	}
	// Emptying a file leaves its folder as it is, and shows whether it is read.
	for _, id := range ids {
		must(t, os.Truncate(store.Folder(id).Path(journal.ResultFile), 0))
	}
	if again := read(t, store); !reflect.DeepEqual(again, first) {
		t.Fatalf("the index gives %+v, not %+v", again[0], first[0])
	}
	must(t, journal.WriteDurably(store.Folder(ids[0]).Path(journal.ResultFile), []byte(`{"status": "failed"}`)))
	for _, e := range read(t, store) {
		if failed := *e.Status == contracts.Failed && e.Headline == ""; failed != (e.RunID == ids[0]) {
			t.Errorf("after %s was published anew, there is %+v", ids[0], e)
		}
	}
}

func TestIndexSeesReleasesAndForgetsPrunedRuns(t *testing.T) {
	store, ids := filledStore(t)
	folder, earlier := store.Folder(ids[0]), time.Now().Add(-time.Minute)
	SetReleased(folder, true)
	must(t, os.Chtimes(string(folder), earlier, earlier))
	if !read(t, store)[0].Released {
		t.Error("a release is not seen")
	}
	SetReleased(folder, false)
	if read(t, store)[0].Released {
		t.Error("work that was taken back stays hidden")
	}
	for _, id := range ids {
		must(t, store.Remove(store.Folder(id)))
	}
	left := read(t, store)
	saved, err := os.ReadFile(store.Work(runsIndex))
	if must(t, err); len(left) > 0 || strings.Contains(string(saved), "secret") {
		t.Errorf("pruned runs are left: %d entries, and %q", len(left), saved)
	}
}

func TestDamagedIndexIsMadeAnew(t *testing.T) {
	store, _ := filledStore(t)
	first := read(t, store)
	whole, err := os.ReadFile(store.Work(runsIndex))
	must(t, err)
	for _, damaged := range []string{"", string(whole[:len(whole)/2]), strings.Replace(string(whole), "secret", "public", 1)} {
		must(t, os.WriteFile(store.Work(runsIndex), []byte(damaged), journal.FileMode))
		if !reflect.DeepEqual(read(t, store), first) || len(loadIndex(store.Work(runsIndex))) != len(first) {
			t.Errorf("an index of %d bytes was believed, or not replaced", len(damaged))
		}
	}
}

func TestIndexSparesClosedFlowsUntilTheirJournalsGrow(t *testing.T) {
	store, earlier := journal.Store(t.TempDir()), time.Now().Add(-time.Hour)
	var path string
	for range worthSaving {
		folder := store.Folder(journal.NewID(journal.FlowKind, earlier))
		path = folder.Path(journal.JournalFile)
		must(t, os.MkdirAll(string(folder), journal.DirMode))
		must(t, journal.Append(path, contracts.FlowEntry{Step: contracts.FlowApplied}))
		must(t, os.Chtimes(path, earlier, earlier))
	}
	reads := func() int64 {
		var n atomic.Int64
		entries, err := new(Index).ReadFlows(store, func(folder journal.Folder) *Entry {
			n.Add(1)
			return &Entry{Listed: contracts.Listed{RunID: folder.ID()}, Final: true, Closed: []Closed{{Key: "k", Landed: true}}}
		})
		if must(t, err); entries[0].Closed[0] != (Closed{Key: "k", Landed: true}) {
			t.Errorf("the first entry is %+v", entries[0])
		}
		return n.Load()
	}
	first, second := reads(), reads()
	must(t, journal.Append(path, contracts.FlowEntry{Step: contracts.FlowReverted}))
	must(t, os.Chtimes(path, earlier, earlier))
	if third := reads(); first != worthSaving || second != 0 || third != 1 {
		t.Errorf("%d flows were read, then %d, and after a revert %d", first, second, third)
	}
}
