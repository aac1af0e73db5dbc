package stream

import (
	"time"

	"delegate/adapters/reset"
	"delegate/contracts"
)

// LongWait parts a limit that passes, which a CLI may sit out, from one that is spent.
const LongWait = 5 * time.Minute

// How long a CLI that its provider has refused may stay silent.
const (
	// StuckPatience is for one that is known to wait long. It leaves time to exit, or to switch models.
	StuckPatience = 3 * time.Second
	// quotaPatience outlasts a quota that is counted by the minute.
	quotaPatience = 90 * time.Second
)

// lastStamp is in the year 5138.
const lastStamp = 1e14

// Stamp reads an event's time, given in RFC 3339 or in Unix milliseconds, as the latter.
func Stamp(v Value) int64 {
	if at, err := time.Parse(time.RFC3339, v.Str); err == nil {
		return at.UnixMilli()
	}
	if v.Num > 0 && v.Num < lastStamp {
		return int64(v.Num)
	}
	return 0
}

// Dated adds when a fault was reported.
func (f Fault) Dated(stamp Value) Fault {
	f.At = Stamp(stamp)
	return f
}

// resets returns when the refusal ends, or zero, and when it was met.
func (f Fault) resets(end End) (at, said time.Time) {
	said = end.Written
	if f.At > 0 {
		said = time.UnixMilli(f.At)
	}
	if f.Resets > 0 {
		return reset.Plausible(time.UnixMilli(f.Resets), said), said
	}
	return reset.Find(f.Text, said, end.Zone), said
}

// Patience is how long to bear the silence of a CLI that sleeps on f, and does not say for how long.
func (f Fault) Patience() time.Duration {
	// An event with no date has only just been read.
	at, said := f.resets(End{Written: time.Now()})
	switch wait := at.Sub(said); {
	case !at.IsZero() && wait > LongWait:
		return StuckPatience
	case !at.IsZero():
		return LongWait + max(wait, 0)
	case f.Classify() == contracts.FailQuota:
		return quotaPatience
	}
	return LongWait
}

// RetryIn is Retry for a CLI that says for how many milliseconds it will sleep.
func (s *State) RetryIn(delay Value, description string, f Fault) {
	s.Retry(description, f)
	if ms := Count(delay); ms > LongWait.Milliseconds() {
		s.Patience, s.Fault.Sleep = StuckPatience, ms
	}
}

// addReset says in t when the limit that f speaks of will reset.
func (f Fault) addReset(t *contracts.Telemetry, end End) {
	if t.Kind != contracts.FailQuota && t.Kind != contracts.FailRateLimit {
		return
	}
	at, said := f.resets(end)
	if at.IsZero() && f.Sleep > 0 && !said.IsZero() {
		at = reset.Plausible(said.Add(contracts.Millis(f.Sleep)), said)
	}
	if at.IsZero() {
		return
	}
	t.ResetsAt = &contracts.Time{Time: at.UTC().Truncate(time.Millisecond)}
	// Whatever it is called, trying again soon will not help.
	if !said.IsZero() && at.Sub(said) > LongWait {
		t.Kind = contracts.FailQuota
	}
}
