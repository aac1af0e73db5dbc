package memory

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"delegate/contracts"
	"delegate/contracts/memo"
)

func entry(n int, summary string) memo.Entry {
	id := fmt.Sprintf("codex-20260131120000-%06x", n)
	return memo.Entry{Line: memo.Line{ID: id}, Work: id, Verdict: memo.Accepted, Summary: summary}
}

func TestForgettingBesideWritersLosesNothingElse(t *testing.T) {
	m := Memory(t.TempDir())
	var writers sync.WaitGroup
	for w := range 6 {
		writers.Go(func() {
			for i := range 10 {
				e := entry(w*10+i, "kept")
				err := m.Put(e)
				if err == nil && i%5 == 0 {
					_, err = m.Forget([]string{e.ID})
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if all, err := m.Search(nil, 0); err != nil || len(all.Entries) != 48 {
		t.Fatalf("%d entries are left, want 48: %v", len(all.Entries), err)
	}
	if sent, _ := m.Sent(); len(sent.Entries) != maxSent || !sent.More {
		t.Errorf("%d entries are sent", len(sent.Entries))
	}
}

func TestEveryNoteAndTheNewestEntriesFitTheBudget(t *testing.T) {
	m := Memory(t.TempDir())
	pinned := 0
	for ; ; pinned++ {
		if _, err := m.Pin(fmt.Sprint(pinned, strings.Repeat(" note", 150))); contracts.Is[contracts.BadInput](err) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	for i := range maxSent {
		if err := m.Put(entry(i, strings.Repeat("長い", 2000))); err != nil {
			t.Fatal(err)
		}
	}
	sent, err := m.Sent()
	if err != nil || pinned == 0 || len(sent.Notes) != pinned || len(sent.Text) > maxBytes || !sent.More {
		t.Fatalf("%d of %d notes in %d bytes: %v", len(sent.Notes), pinned, len(sent.Text), err)
	}
	if newest := entry(maxSent-1, "").ID; sent.Entries[0].ID != newest {
		t.Errorf("%s comes first, want %s", sent.Entries[0].ID, newest)
	}
}
