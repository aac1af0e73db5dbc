package status

import (
	"slices"

	"delegate/contracts"
)

// cutOff gives a cluster's doing as the cause of a verdict that it explains. Any other
// stands, so a run that had finished, or failed by itself, keeps what it earned.
func cutOff(f *Facts, v Verdict) Verdict {
	if f.CutOff == nil {
		return v
	}
	explained := []contracts.Primary{contracts.BySupervisorLost, contracts.BySignal}
	if f.CutOff.Primary == contracts.ByOutOfMemory {
		explained = append(explained, contracts.BySetupFailed, contracts.ByVerifyFailed, contracts.ByOriginalTests)
		// A CLI that gave its own reason has outlived whatever was killed.
		if f.output().Telemetry.Outcome == "" {
			explained = append(explained, contracts.ByExitCode)
		}
	} else {
		explained = append(explained, contracts.ByRelayAborted)
	}
	if !slices.Contains(explained, v.Primary) {
		return v
	}
	return Verdict{Status: contracts.Abandoned, Primary: f.CutOff.Primary, Reason: f.CutOff.Detail}
}
