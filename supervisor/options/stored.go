package options

import (
	"math"
	"strings"

	"delegate/contracts"
)

// This file translates the options that meta.json spells in its own way. A new
// option is in contracts.Options, and needs nothing here.

func settingsOf(l *contracts.Layer) contracts.Settings {
	on := contracts.Value[bool]
	s := contracts.Settings{
		Options: l.Options, Permission: contracts.Bypass,
		Model: trimmed(l.Model), Effort: trimmed(l.Effort), HarnessArgs: l.HarnessArg, Deliverable: trimmed(l.Deliverable),
		AllowCommit: on(l.AllowCommit), Raw: on(l.Raw), CleanEnv: on(l.CleanEnv), KeepBackground: on(l.KeepBackground),
		VerifyOverlap: on(l.VerifyOverlap), Queue: on(l.Queue), Confine: on(l.Confine),
		TimeoutMS: millis(l.Timeout), StartupTimeoutMS: millis(l.StartupTimeout), IdleTimeoutMS: millis(l.IdleTimeout),
		NoOutputAfterMS: millis(l.NoOutputAfter), VerifyTimeoutMS: millis(l.VerifyTimeout),
	}
	if l.ReadOnly() {
		s.Permission = contracts.Sandbox
	}
	return s
}

func layerOf(m *contracts.Meta) contracts.Layer {
	l := contracts.Layer{
		Options: m.Options, Sandbox: new(m.Permission == contracts.Sandbox),
		Model: m.Model, Effort: m.Effort, HarnessArg: m.HarnessArgs, Deliverable: m.Deliverable,
		AllowCommit: &m.AllowCommit, Raw: &m.Raw, CleanEnv: &m.CleanEnv, KeepBackground: &m.KeepBackground,
		VerifyOverlap: &m.VerifyOverlap, Queue: &m.Queue, Confine: &m.Confine,
		Timeout: seconds(m.TimeoutMS), StartupTimeout: seconds(m.StartupTimeoutMS), IdleTimeout: seconds(m.IdleTimeoutMS),
		VerifyTimeout: seconds(m.VerifyTimeoutMS),
	}
	// Here 0 turns a default off. The Node driver had no such option.
	if m.Format == contracts.RunFormat {
		l.NoOutputAfter = new(contracts.Value(seconds(m.NoOutputAfterMS)))
	}
	return l
}

// trimmed reads blank text as none, which is how a resume drops its parent's.
func trimmed(text *string) *string { return contracts.OrNull(strings.TrimSpace(contracts.Value(text))) }

// millis never rounds a limit down to 0, which would turn it off.
func millis(s *contracts.Seconds) int64 {
	if contracts.Value(s) == 0 {
		return 0
	}
	return max(1, int64(math.Round(float64(*s)*1000)))
}

func seconds(ms int64) *contracts.Seconds {
	if ms <= 0 {
		return nil
	}
	return new(contracts.Seconds(ms) / 1000)
}
