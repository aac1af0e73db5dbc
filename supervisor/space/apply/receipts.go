package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

const (
	receiptsSchema = "delegate-task.receipts.v1"
	maxReceipts    = 20_000
)

// receipt says that applying one change left a file with a certain content. A
// merge cannot always tell that it has been made already.
type receipt struct {
	Change string `json:"change"`
	Result string `json:"result"`
	// Head tells the branch that the checkout was on.
	Head string `json:"head"`
	// Reworked is true when Result lacks part of the change, by the user's choice.
	Reworked bool `json:"reworked,omitempty"`
}

func receiptKey(path git.Name, before, after change.Version) string {
	return git.Sum(string(path) + "\x00" + versionKey(before) + versionKey(after))[:32]
}

func versionKey(v change.Version) string { return fmt.Sprintf("%o:%.32s", v.Mode, v.Sum) }

// history is what is known of a checkout's past applies. The zero value knows of none.
type history struct {
	byChange map[string]receipt
	head     string
}

func (r repo) history() history {
	head, _ := disk.ReadFile(filepath.Join(r.GitDir, "HEAD"))
	h := historyOf(r.Root)
	h.head = git.Sum(head)[:12]
	return h
}

func historyOf(root string) history {
	h := history{byChange: map[string]receipt{}}
	for _, given := range readReceipts(root) {
		h.byChange[given.Change] = given
	}
	return h
}

func (h history) of(c change.File, v change.Version) (receipt, bool) {
	r, ok := h.byChange[receiptKey(c.Path, c.Before, v)]
	return r, ok
}

// merge returns what a file is to hold once c is applied to it.
func (h history) merge(ctx context.Context, c change.File, now change.Version) (change.Version, bool, error) {
	if r, _ := h.of(c, c.After); now.Same(c.After) || !now.Same(c.Before) && r.Result == versionKey(now) {
		return now, true, nil
	}
	// If an earlier run's work was applied and is still there, only the rest is due.
	for _, earlier := range slices.Backward(c.Earlier) {
		r, ok := h.of(c, earlier)
		if !ok && (c.Undone() || !now.Same(earlier)) || now.Same(c.Before) {
			continue
		}
		if r.Result == versionKey(now) || change.Absorbs(ctx, now, c.Before, earlier) {
			return change.Merge(ctx, earlier, now, c.After)
		}
	}
	return change.Merge(ctx, c.Before, now, c.After)
}

// reworked returns the version of c that was applied last, if the user has since
// changed part of that work. An apply that has left no trace was taken back, and
// is due again; and on another branch the file may never have had it.
func (h history) reworked(ctx context.Context, c change.File, now change.Version) (change.Version, bool) {
	if now.Same(c.Before) || now.Same(c.After) {
		return now, false
	}
	applied := []change.Version{c.Before}
	for _, v := range append(slices.Clone(c.Earlier), c.After) {
		if r, ok := h.of(c, v); ok && r.Head == h.head {
			applied = append(applied, v)
		}
	}
	for i := len(applied) - 1; i > 0; i-- {
		if v := applied[i]; !change.Absorbs(ctx, now, v, applied[i-1]) {
			r, _ := h.of(c, v)
			return v, (r.Reworked || r.Result != versionKey(now)) && !change.Absorbs(ctx, now, c.Before, v)
		}
	}
	return now, false
}

// Lighten returns set without the content of the earlier versions that were never applied to the checkout at root, but for each
// file's latest. Only a merge on top of an applied version reads it, and work that goes round would store it all again each time.
func Lighten(root string, set change.Set) change.Set {
	for _, prefix := range set.Prefixes() {
		part := set.In(prefix)
		past := sync.OnceValue(func() history { return historyOf(prefix.From(root)) })
		for i, c := range part.Changes {
			earlier := slices.Clone(c.Earlier)
			for j, v := range earlier[:max(0, len(earlier)-1)] {
				if _, applied := past().of(c, v); !applied {
					earlier[j] = change.Version{Mode: v.Mode, Size: v.Size, Sum: v.Sum, CRLF: v.CRLF}
				}
			}
			part.Changes[i].Earlier = earlier
		}
		set = set.With(prefix, part)
	}
	return set
}

type receiptsFile struct {
	Schema   string    `json:"schema"`
	Receipts []receipt `json:"receipts"` // oldest first
}

func readReceipts(root string) []receipt {
	state, err := stateOf(root)
	if err != nil {
		return nil
	}
	file, err := journal.ReadJSON[receiptsFile](filepath.Join(state, "receipts.json"))
	if err != nil || file.Schema != receiptsSchema {
		return nil
	}
	return file.Receipts
}

func (r repo) writeReceipts(all []receipt) error {
	data, err := json.Marshal(receiptsFile{receiptsSchema, all[max(0, len(all)-maxReceipts):]})
	if err != nil {
		return err
	}
	return journal.WriteDurably(filepath.Join(r.state, "receipts.json"), data)
}

// Delivered reports whether the checkout at root, and each beside it, has its part of a change or got it by an apply.
func Delivered(ctx context.Context, root string, set change.Set) bool {
	lacksReceipt := set.Without(Received(root, set)).Only(func(c change.File) bool { return !c.Undone() })
	for _, prefix := range changed(lacksReceipt) {
		if !Contains(ctx, prefix.From(root), set.In(prefix)) {
			return false
		}
	}
	return lacksReceipt.CheckPaths() == nil
}

// Received names the paths of set whose change the checkout at root, or one beside it, has got by an apply.
func Received(root string, set change.Set) (names []git.Name) {
	for _, prefix := range changed(set) {
		applied := map[string]bool{}
		for _, r := range readReceipts(prefix.From(root)) {
			applied[r.Change] = true
		}
		got := set.In(prefix).Only(func(c change.File) bool { return applied[receiptKey(c.Path, c.Before, c.After)] })
		names = append(names, git.NamesAt(prefix, got.Names())...)
	}
	return names
}

// Contains reports whether the checkout at root and those beside it have all of a change.
func Contains(ctx context.Context, root string, set change.Set) bool {
	// A folder that is gone would seem to have every deletion.
	for _, prefix := range append(changed(set), "") {
		if _, ok := git.At(prefix.From(root)); !ok {
			return false
		}
	}
	p, err := Plan(ctx, root, set)
	return err == nil && len(p.Writes)+len(p.Conflicts) == 0
}
