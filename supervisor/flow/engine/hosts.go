package engine

import (
	"cmp"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/supervisor/flow/engine/fold"
)

// hostPause is how long a host that has failed an attempt is left alone, while another may work.
const hostPause = 2 * time.Minute

// assignHost gives a dispatch its host, or reports that it must wait for room there. Work that moves,
// or whose host keeps nothing, goes on from its patch in a new session.
func (s *State) assignHost(t *fold.Task, d *contracts.Dispatch, now time.Time) bool {
	if t.Host == "" && !d.InPlace {
		return true
	}
	hosts, earlier := host.Split(t.Host), s.Previous(d)
	hasSpace := d.InPlace && !s.HostEntry(earlier.Host).Ephemeral()
	// An attempt that was started by hand may have had a host of its own.
	if hasSpace && !slices.Contains(hosts, earlier.Host) {
		hosts = append(hosts, earlier.Host)
	}
	if len(hosts) > 1 {
		failed := failedHosts(t, d.Candidate, d.Fallback)
		hosts = prefer(hosts, func(h string) bool { return s.outageOn(h, t, d.Candidate, d.Fallback, now) == nil })
		hosts = prefer(hosts, func(h string) bool { return !slices.Contains(failed, h) })
		hosts = prefer(hosts, func(h string) bool { return !s.inDoubt(h, d.Harness, now) })
	}
	if hasSpace && slices.Contains(hosts, earlier.Host) {
		hosts = []string{earlier.Host}
	}
	d.Host = s.leastBusy(hosts)
	d.Resumed = d.Resumed && hasSpace && d.Host == earlier.Host
	return !s.full(d.Host)
}

// HostByHand gives a dispatch one of the hosts that its flags name, or else its task. Like concurrency, a limit does not hold a person back.
func (s *State) HostByHand(t *fold.Task, d *contracts.Dispatch, on string) {
	d.Host = s.leastBusy(host.Split(cmp.Or(on, t.Host)))
	if earlier := s.Previous(d); d.InPlace && (on == "" || slices.Contains(host.Split(on), earlier.Host)) {
		d.Host = earlier.Host
	}
}

// prefer returns the hosts that are good, or all of them if none is.
func prefer(hosts []string, good func(string) bool) []string {
	if !slices.ContainsFunc(hosts, good) {
		return hosts
	}
	return slices.DeleteFunc(hosts, func(h string) bool { return !good(h) })
}

// leastBusy returns the first host with the fewest live attempts, of those that have room if any has.
func (s *State) leastBusy(hosts []string) string {
	hosts = prefer(slices.Clone(hosts), func(h string) bool { return !s.full(h) })
	return slices.MinFunc(hosts, func(a, b string) int { return cmp.Compare(s.LiveOn[a], s.LiveOn[b]) })
}

func (s *State) full(name string) bool {
	limit := s.HostEntry(name).Limit
	return limit > 0 && s.LiveOn[name] >= limit
}

// inDoubt keeps the backlog from a host that fails at once, and so always has the most room. After
// the pause it gets one attempt at a time, until one has worked.
func (s *State) inDoubt(name, harness string, now time.Time) bool {
	since, failed := s.HostFaults[fold.HostCLI{Host: name, Harness: harness}]
	return failed && (now.Before(since.Add(hostPause)) || s.LiveOn[name] > 0)
}

// failedHosts returns those that have failed a candidate's latest attempts in a row, on one of its agents.
func failedHosts(t *fold.Task, candidate, agent int) (hosts []string) {
	for _, a := range slices.Backward(t.Round()) {
		if a.Candidate != candidate {
			continue
		}
		if a.Fallback != agent || !a.HostFailed() {
			break
		}
		hosts = append(hosts, a.Host)
	}
	return hosts
}

// mayMove reports whether an attempt's host has failed it, and its task has one that is yet to.
func mayMove(a *fold.Attempt) bool {
	return a.HostFailed() && hasOtherHost(a.Task, failedHosts(a.Task, a.Candidate, a.Fallback))
}

func hasOtherHost(t *fold.Task, failed []string) bool {
	return host.Several(t.Host) && slices.ContainsFunc(host.Split(t.Host), func(h string) bool { return !slices.Contains(failed, h) })
}

// Movable reports whether mayMove would hold if a dispatch's host failed it.
func (s *State) Movable(t *fold.Task, d *contracts.Dispatch) bool {
	return s.Scheduled() && hasOtherHost(t, append(failedHosts(t, d.Candidate, d.Fallback), d.Host))
}

// cutOffCause tells memory, of which the next pod has no more, from bad luck.
func cutOffCause(r *contracts.AttemptResult) contracts.Cause {
	if r.Primary == contracts.ByOutOfMemory {
		return contracts.ForMemory
	}
	return contracts.ForCutOff
}
