package flow

import (
	"os"
	"time"

	"delegate/contracts"
	"delegate/supervisor/run/quota"
)

func waitsOnLogin(o *contracts.Outage) bool { return o.MetBy != "" && time.Now().Before(o.Until.Time) }

// loginsDue fires when it is time for noteLogins.
func (f *Flow) loginsDue() <-chan time.Time {
	for _, o := range f.state.Outages {
		if waitsOnLogin(o) {
			return time.After(heartbeat)
		}
	}
	return nil
}

// noteLogins ends each wait for the limit of a login that is no longer in use. It needs the lock.
// noted has it do so once for each new login, since a run's may always differ from ours, as under --clean-env.
func (f *Flow) noteLogins(noted map[string]string) error {
	for _, o := range f.state.Outages {
		env, err := f.envOf(o.Agent)
		if !waitsOnLogin(o) || err != nil {
			continue
		}
		if now := quota.OtherLogin(f.Store().Folder(o.MetBy), append(os.Environ(), env...)); now != "" && now != noted[o.Account] {
			noted[o.Account] = now
			return f.commit(contracts.FlowEntry{Step: contracts.LoginChanged, Detail: o.Account})
		}
	}
	return nil
}
