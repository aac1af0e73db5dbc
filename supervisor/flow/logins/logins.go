// Package logins notices that a flow waits for the usage limit of a login which is no longer in use.
package logins

import (
	"os"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run/quota"
)

const lookEvery = 5 * time.Second

// Watch is a scheduler's watch on the logins behind its outages.
type Watch struct {
	store  journal.Store
	envOf  func(agent string) ([]string, error)
	commit func(...contracts.FlowEntry) error
	// noted has it end a wait once for each new login, since a run's may always differ from ours, as under --clean-env.
	noted map[string]string
}

// NewWatch is given an agent's variables by envOf, and journals through commit.
func NewWatch(store journal.Store, envOf func(string) ([]string, error), commit func(...contracts.FlowEntry) error) Watch {
	return Watch{store, envOf, commit, map[string]string{}}
}

func waitsOnLogin(o *contracts.Outage) bool { return o.MetBy != "" && time.Now().Before(o.Until.Time) }

// Due fires when it is time to Look again.
func (Watch) Due(outages map[string]*contracts.Outage) <-chan time.Time {
	for _, o := range outages {
		if waitsOnLogin(o) {
			return time.After(lookEvery)
		}
	}
	return nil
}

// Look ends a wait whose login has changed. It needs the flow's lock.
func (w Watch) Look(outages map[string]*contracts.Outage) error {
	for _, o := range outages {
		if !waitsOnLogin(o) {
			continue
		}
		env, err := w.envOf(o.Agent)
		if err != nil {
			continue
		}
		if now := quota.OtherLogin(w.store.Folder(o.MetBy), append(os.Environ(), env...)); now != "" && now != w.noted[o.Account] {
			w.noted[o.Account] = now
			return w.commit(contracts.FlowEntry{Step: contracts.LoginChanged, Detail: o.Account})
		}
	}
	return nil
}
