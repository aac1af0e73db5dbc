package local

import (
	"delegate/contracts"
	"delegate/supervisor/proc"
)

// noteOOM records that the kernel has killed for want of memory since its count was before.
// The status rules say whether that is what the run failed of.
func (r *Run) noteOOM(before int, during string) {
	if proc.OOMKills() > before {
		r.Note(contracts.Entry{
			Step: contracts.StopRequested, Primary: contracts.ByOutOfMemory,
			Detail: "the kernel killed a process " + during + "; give the host's entry more `memory`",
		})
	}
}
