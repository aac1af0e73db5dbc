// Package quota remembers, for each login and model, whether its usage limit was
// spent when a run last tried it.
package quota

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status"
	"delegate/supervisor/run"
)

const (
	format = "delegate-task.quota.v1"
	// Each login and model has a folder in this one, with one file.
	folder = "quota"
	file   = "quota.json"
	// untold is how long a limit counts when nobody said when it resets: the shortest window of the usual plans.
	untold = 5 * time.Hour
	// kept is how long a record outlives its use, so that a run which is recovered late finds the newer news.
	kept = 40 * contracts.Day
)

// A record is the latest news of one login and model.
type record struct {
	Format  string `json:"format"`
	Harness string `json:"harness"`
	// Spent is false when the model answered.
	Spent bool `json:"spent"`
	contracts.UsageLimit
}

func (r record) holds(now time.Time) bool {
	until := r.SeenAt.Add(untold)
	if r.ResetsAt != nil {
		until = r.ResetsAt.Time
	}
	return r.Format == format && r.Spent && now.Before(until)
}

// Learn takes in how a run ended. What it keeps is only advice, so it never fails a run. It may be repeated.
func Learn(store journal.Store, f *status.Facts) {
	login, out := contracts.Value(f.Child).Login, contracts.Value(f.Output)
	t := out.Telemetry
	// A cap may be this one run's own.
	spent := t.Kind == contracts.FailQuota && !t.SpendingCap
	if login == nil || out.Written.IsZero() || !spent && t.Outcome != contracts.Successful {
		return
	}
	path := recordPath(store, f.Meta, login)
	old, err := journal.ReadJSON[record](path)
	if err != nil {
		_ = disk.MakePrivate(filepath.Dir(path))
		forgetOld(store)
	} else if old.Format != format || old.RunID == f.Meta.RunID || old.SeenAt.After(out.Written.Time) {
		return
	}
	limit := contracts.UsageLimit{
		Login: *login, Model: f.Meta.Model, SeenAt: out.Written, ResetsAt: t.ResetsAt, RunID: f.Meta.RunID, Agent: f.Meta.Agent,
	}
	_ = journal.Replace(path, record{Format: format, Harness: f.Meta.Harness, Spent: spent, UsageLimit: limit})
}

// Spent lists, by CLI, the limits that have yet to reset, oldest first.
func Spent(store journal.Store) map[string][]contracts.UsageLimit {
	limits := map[string][]contracts.UsageLimit{}
	older := func(a, b record) int { return cmp.Or(a.SeenAt.Compare(b.SeenAt.Time), cmp.Compare(a.RunID, b.RunID)) }
	for _, r := range slices.SortedFunc(maps.Values(records(store)), older) {
		if r.holds(time.Now()) {
			limits[r.Harness] = append(limits[r.Harness], r.UsageLimit)
		}
	}
	return limits
}

// records reads those that are whole, by path.
func records(store journal.Store) map[string]record {
	found := map[string]record{}
	entries, _ := os.ReadDir(store.Work(folder))
	for _, entry := range entries {
		path := store.Work(folder, entry.Name(), file)
		if r, err := journal.ReadJSON[record](path); err == nil && r.Format == format {
			found[path] = r
		}
	}
	return found
}

// forgetOld keeps keys that are used only once from piling up records.
func forgetOld(store journal.Store) {
	for path, r := range records(store) {
		if !r.holds(time.Now()) && time.Since(r.SeenAt.Time) > kept {
			_ = disk.RemoveAll(filepath.Dir(path))
		}
	}
}

// Known returns the limit that a run would meet, if it is known when that resets.
func Known(store journal.Store, m *contracts.Meta, login *contracts.Login) *contracts.UsageLimit {
	if login == nil {
		return nil
	}
	r, err := journal.ReadJSON[record](recordPath(store, m, login))
	if err != nil || r.ResetsAt == nil || !r.holds(time.Now()) {
		return nil
	}
	return &r.UsageLimit
}

func recordPath(store journal.Store, m *contracts.Meta, login *contracts.Login) string {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", m.Harness, login.ID, contracts.Value(m.Model)))
	return store.Work(folder, fmt.Sprintf("%.12x", key), file)
}

// OtherLogin returns the id of the login that env now gives the CLI of the run in folder, if that is not the one that the run had.
func OtherLogin(folder journal.Folder, env []string) string {
	id, _ := journal.ParseID(folder.ID())
	h, known := adapters.Lookup(id.Kind)
	if !known || !h.ShowsAccount(env) {
		return ""
	}
	for _, e := range run.Entries(folder) {
		if e.Login == nil {
			continue
		} else if now := contracts.Value(h.Login(env)).ID; now != e.Login.ID {
			return now
		}
	}
	return ""
}
