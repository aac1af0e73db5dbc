package status

import (
	"time"

	"delegate/contracts"
)

// SaveTime is how long after an event a CLI that stores its prompt at once is taken to have done so.
const SaveTime = 400 * time.Millisecond

// Acted reports whether the model answered at all.
func (f *Facts) Acted() bool {
	out := f.output()
	return out.Progress.Activity != nil || out.Telemetry.Outcome == contracts.Successful
}

// Heard reports whether a finished run's prompt is sure to be in its session. Until the model answers, some CLIs store nothing.
func (f *Facts) Heard() bool {
	out := f.output()
	switch {
	case f.Acted():
		return true
	case !f.harness().SavesAtOnce || out.Telemetry.Events == 0:
		return false
	}
	return f.Cancel == nil || f.Cancel.T.Sub(out.Progress.LastEventAt.Time) >= SaveTime
}

func steered(f *Facts) *Verdict {
	return when(f.Cancel != nil && f.SteeredTo != "", contracts.Abandoned, "it goes on as "+f.SteeredTo)
}
